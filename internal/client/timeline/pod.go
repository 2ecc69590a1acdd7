package timeline

import (
	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/client/why"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/podlog"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/terminal"
	"muster.dev/muster/internal/verify/audit"
)

const noJob = -1

type pod struct {
	bar
	// Job is an index into the timeline's jobs, or noJob.
	Job  int      `json:"job"`
	Node string   `json:"node,omitempty"`
	Log  []string `json:"log,omitempty"`

	restarts int
	alone    bool
	evicted  bool
}

func (t *timeline) observePod(w *audit.Write) {
	obj, is := w.Object.(*corev1.Pod)
	if !is {
		return
	}
	at := t.at(w.At)
	p := t.pods[obj.UID]
	owner := t.ownerOf(obj)
	if p == nil {
		p = &pod{
			bar:   bar{Name: titleOf(obj, obj.Name), Created: at, Outcome: unfinished},
			Job:   noJob,
			alone: podlog.SourceOf(obj, "").Alone,
		}
		t.Pods = append(t.Pods, p)
		t.pods[obj.UID] = p
	}
	if p.Outcome == unfinished {
		p.advance(obj, at, w.Change == audit.Removed)
	}
	if owner != nil {
		p.Job = owner.index
		if p.started {
			owner.start(p.Started)
		}
	}
}

func (p *pod) advance(obj *corev1.Pod, at seconds, removed bool) {
	p.Node = terminal.Plain(obj.Spec.NodeName)
	hasRun := obj.Status.Phase == corev1.PodRunning || obj.Status.Phase == corev1.PodSucceeded
	if hasRun || len(podlog.Started(obj)) > 0 {
		p.start(at)
	}
	failure := why.FailureOf(obj)
	p.Facts = facts(tracking.Condition(obj, corev1.PodScheduled).Message)
	if failure != nil {
		p.Facts = facts(failure.String())
	}
	if gang.Marked(obj) && !p.evicted {
		p.evicted = true
		p.mark(at, eviction, "%s", why.Disruption(obj))
	}
	if restarts := tracking.Restarts(obj); restarts > p.restarts {
		p.restarts = restarts
		p.mark(at, restart, "Container restart %d", restarts)
	}
	switch {
	case obj.Status.Phase == corev1.PodSucceeded:
		p.end(at, succeeded)
	case obj.Status.Phase == corev1.PodFailed && !failure.Stopped:
		p.end(at, failed)
	case obj.Status.Phase == corev1.PodFailed, removed:
		p.end(at, stopped)
	}
}

func (t *timeline) attach(logs []podlog.Tail) {
	for _, tail := range logs {
		p := t.pods[tail.Pod]
		if p == nil {
			continue
		}
		for _, line := range tail.Lines {
			if !p.alone {
				line = "[" + tail.Container + "] " + line
			}
			p.Log = append(p.Log, terminal.Plain(line))
		}
	}
}
