package kind

import (
	batchv1 "k8s.io/api/batch/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// Host is a kind whose objects control batch/v1 Jobs, and ask for one gang for all of those.
type Host interface {
	// WatchesOfJobs wake a Job when its share changes.
	WatchesOfJobs() []plan.Watch
	// ShareOf returns nil for a Job that is in no such gang.
	ShareOf(s plan.Snapshot, job *batchv1.Job) *Share
}

// Share is a Job's part of the gang of its host. The Job makes and stops its own pods, and never writes the Gang.
type Share struct {
	// Gang is nil if the host is gone or cannot be read. The Job then leaves its pods as they are.
	Gang *gang.Membership
	// Round is that of the gang. The Job stores it, which shows the host that the Job can act.
	Round int
	// The Job may make pods for Size members of the pod set Set, from the member First on.
	Set         string
	First, Size int
	// Waiting is the cause to give for a lack of pods, if the gang has none.
	Waiting tracking.Blocker
	// Prerequisites must succeed before the Job acts on this.
	Prerequisites []plan.Effect
}
