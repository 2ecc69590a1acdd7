package timeline

import (
	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/verify/audit"
)

// group is a PodGroup. It has no outcome of its own, and can come to life again after its pods have ended.
type group struct {
	*job
	// outcome is that of its latest pods.
	outcome outcome
	// resting is set if it has been deleted, or if all its pods have ended. That was at restsSince.
	resting    bool
	restsSince seconds
	deleted    bool
}

// observeGroup draws a group as a job. One that stands for a job of the page only lends that its gangs.
func (t *timeline) observeGroup(w *audit.Write) {
	if w.Resource != plan.PodGroups.Resource {
		return
	}
	uid := w.Object.GetUID()
	if kinds.All.StandsForAJob(jobs.PodGroups, w.Object) {
		t.jobs[uid] = t.jobs[workload.OwnerOf(w.Object).UID]
		return
	}
	key := plan.KeyOf(w.Object)
	at := t.at(w.At)
	if t.jobs[uid] == nil {
		t.addGroup(key, t.addJob(jobs.PodGroups, w.Object, at))
	}
	g := t.groups[key]
	// A pod may own the group only after it has been made.
	g.Name = titleOf(w.Object, kinds.All.TitleOf(jobs.PodGroups, w.Object))
	state := jobs.PodGroups.State(w.Object)
	g.observe(state, at)
	g.Facts = append(g.Facts, facts("PodGroup "+key.Name)...)
	if !g.resting {
		g.restsSince = at
	}
	g.deleted = w.Change == audit.Removed
	g.resting = g.deleted || state.Rest == workload.Ended
}

func (t *timeline) addGroup(key plan.Key, j *job) {
	if namesake := t.groups[key]; namesake != nil {
		namesake.close()
	}
	g := &group{job: j, outcome: stopped}
	t.groups[key] = g
	for _, p := range t.early[key] {
		if p.Job == noJob && p.Outcome == unfinished {
			p.Job = g.index
		}
	}
	delete(t.early, key)
}

// observeMember leaves the pod of a job, such as a launcher's, in that job's rows.
func (t *timeline) observeMember(p *pod, obj *corev1.Pod, isNew bool) {
	key := plan.Key{Namespace: obj.Namespace, Name: jobs.PodGroups.Joins(obj)}
	if key.Name == "" {
		return
	}
	g := t.groups[key]
	if g == nil || g.deleted {
		if isNew {
			t.early[key] = append(t.early[key], p)
		}
		return
	}
	if p.Job == noJob {
		p.Job = g.index
	}
	g.follow(p)
	switch {
	case isNew:
		g.outcome = stopped
	case p.Outcome == failed, p.Outcome == succeeded && g.outcome != failed:
		g.outcome = p.Outcome
	}
}

func (g *group) close() {
	if g.resting {
		g.end(g.restsSince, g.outcome)
	}
}
