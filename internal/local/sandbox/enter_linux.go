package sandbox

import (
	"os"
	"runtime"
	"strings"
	"syscall"
)

// Enter returns the attributes of a node process. It stays on the host's network, where the API server is.
func Enter() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Setpgid:     true,
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
}

// Explain says how to allow what failed with err.
func Explain(err error) string {
	for _, s := range []struct{ setting, forbidding, allowing string }{
		{setting: "kernel.apparmor_restrict_unprivileged_userns", forbidding: "1", allowing: "0"}, {setting: "kernel.unprivileged_userns_clone", forbidding: "0", allowing: "1"}, {setting: "user.max_user_namespaces", forbidding: "0", allowing: "10000"},
	} {
		if value, _ := os.ReadFile(
			"/proc/sys/" + strings.ReplaceAll(s.setting, ".", "/"),
		); strings.TrimSpace(
			string(value),
		) == s.forbidding {
			return "This machine restricts user namespaces. To allow them: sudo sysctl " + s.setting + "=" + s.allowing
		}
	}
	if strings.Contains(err.Error(), syscall.ENOSYS.Error()) {
		return "Isolation needs Linux 5.12 or later."
	}
	return "Isolation needs user namespaces. In a container, allow them with --security-opt seccomp=unconfined --security-opt systempaths=unconfined."
}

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
