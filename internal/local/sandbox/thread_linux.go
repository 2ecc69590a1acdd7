package sandbox

import (
	"runtime"
	"syscall"
)

// onThread runs f on a thread that ends with it, so that f may change the thread's namespaces.
func onThread(f func()) {
	go func() {
		runtime.LockOSThread()
		if syscall.Gettid() != syscall.Getpid() {
			f()
			return
		}
		// The main thread never ends, and /proc/self shows its namespaces.
		started := make(chan struct{})
		onThread(func() {
			close(started)
			f()
		})
		<-started
		runtime.UnlockOSThread()
	}()
}

func awaitThread(f func() error) error {
	done := make(chan error, 1)
	onThread(func() { done <- f() })
	return <-done
}
