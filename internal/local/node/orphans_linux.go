package node

import (
	"os"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// adoptOrphans makes daemons that pods leave behind our children, so that we can find them.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

func children() []int {
	// A process that cannot be read has just ended.
	all, _ := procfs.AllProcs()
	var pids []int
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.PPID == os.Getpid() {
			pids = append(pids, process.PID)
		}
	}
	return pids
}
