package pause

import (
	"syscall"
	"unsafe"
)

// init mounts /proc, which only a process in the new PID namespace can. It writes the error
// number to standard output, and keeps the namespace alive until standard input ends.
func init() {
	root, _ := syscall.Getenv(RootVariable)
	if root == "" || syscall.Getpid() != 1 {
		return
	}
	// The kernel reaps the children of a process that ignores SIGCHLD.
	ignore := [4]uint64{1}
	const signal, maskSize = uintptr(syscall.SIGCHLD), 8
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(&ignore)), 0, maskSize, 0, 0)
	const flags = syscall.MS_NOSUID | syscall.MS_NODEV | syscall.MS_NOEXEC
	//nolint:errorlint // Importing errors would be one package more.
	errno, _ := syscall.Mount("proc", root+"/proc", "proc", flags, "").(syscall.Errno)
	buffer := []byte{byte(errno)}
	_, _ = syscall.Write(1, buffer)
	for {
		if _, err := syscall.Read(0, buffer); err != syscall.EINTR {
			syscall.Exit(0)
		}
	}
}
