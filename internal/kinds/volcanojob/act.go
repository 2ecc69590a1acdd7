package volcanojob

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// act plans what follows from the ledger.
func (p *pass) act() {
	p.stopAndRelease()
	gaps := Gaps(p.job)
	hard := slices.IndexFunc(gaps, func(g Gap) bool { return g.Hard })
	switch {
	case p.ledger.Verdict != nil, len(p.slots) == 0:
		p.actions = append(p.actions, p.gang.Withdraw()...)
	case hard >= 0:
		p.waiting = tracking.Blocker{Reason: "Unsupported", Message: gaps[hard].String()}
	default:
		p.run()
	}
}

func (p *pass) run() {
	if leaving := p.leaving(); len(leaving) > 0 && leaving[0].Spec.NodeName != "" {
		p.waiting = tracking.Blocker{
			Reason:  "PodTerminating",
			Message: "waits until pod " + leaving[0].Name + " has left the node " + leaving[0].Spec.NodeName,
		}
	}
	provided := p.provide()
	namesFree := p.namesAreFree()
	if p.gang.Absent() && (!provided || !namesFree || p.midRestart()) {
		// A gang that was placed now would hold room for pods that it cannot create.
		p.actions = append(p.actions, p.gang.DeleteEarlier()...)
		return
	}
	p.result.RecheckBy(p.gang.BackOffEnd())
	p.actions = append(p.actions, p.gang.Request(owner, p.gangSpec())...)
	if provided && !p.midRestart() {
		p.createPods()
	}
}

// nameRecheck is how often a job looks whether another's pod has given up a name. No watch would wake it.
const nameRecheck = 5 * time.Second

func (p *pass) namesAreFree() bool {
	free := true
	for _, s := range p.slots {
		if !s.taken && !p.finished(s) &&
			plan.Pods.Get(p.snapshot.View, plan.Key{Namespace: p.job.Namespace, Name: s.name}) != nil {
			s.taken = true
			free = false
			p.waiting = tracking.Blocker{
				Reason:  "NameTaken",
				Message: "the pod " + s.name + " exists, and is not this job's",
			}
			p.result.RecheckBy(p.snapshot.Now.Add(nameRecheck))
		}
	}
	return free
}

// leaving returns the pods that are to go, for one reason or another.
func (p *pass) leaving() []*corev1.Pod {
	stays := make(map[*corev1.Pod]bool, len(p.slots))
	for _, s := range p.slots {
		stays[s.pod] = s.pod != nil && (p.finished(s) || !p.mustStop(s.pod))
	}
	return slices.DeleteFunc(slices.Clone(p.pods), func(pod *corev1.Pod) bool { return stays[pod] })
}

func (p *pass) mustStop(pod *corev1.Pod) bool { return p.ledger.Verdict != nil || p.gang.Recalls(pod) }

// midRestart is true while pods of before a restart, or of an earlier gang, are still there.
func (p *pass) midRestart() bool {
	return (p.restarting() || p.gang.Absent()) && len(p.leaving()) > 0
}

func (p *pass) stopAndRelease() {
	current := make(map[*corev1.Pod]*slot, len(p.slots))
	for _, s := range p.slots {
		current[s.pod] = s
	}
	for _, pod := range p.pods {
		switch s := current[pod]; {
		case s == nil && pod.DeletionTimestamp == nil:
			p.delete(plan.Pods.Delete(pod))
		case s == nil, p.finished(s):
			p.actions = append(p.actions, tracking.Abandon(pod)...)
		case p.mustStop(pod):
			// If the pod has succeeded behind a stale view, this conflicts and the success is counted.
			p.delete(plan.Pods.Delete(pod).IfUnchanged(pod))
		}
	}
}

func (p *pass) delete(effect plan.Effect) {
	p.actions = append(p.actions, effect.OrWarn(p.stored, "FailedDelete", "Error deleting"))
}

// maxCreatesPerPass keeps a pass short, so that a large job notices failures and edits soon.
const maxCreatesPerPass = 500

func (p *pass) createPods() {
	budget := maxCreatesPerPass
	for i := range p.job.Spec.Tasks {
		t := &p.job.Spec.Tasks[i]
		awaited := p.awaited(t)
		for _, s := range p.byTask[t.Name] {
			seat := gang.Seat{Set: t.Name, Member: s.index}
			switch {
			// A pod that was made just before the awaited task lost its readiness stays gated.
			case p.finished(s) || (s.pod != nil && !tracking.Gated(s.pod)):
			case awaited != "":
				p.waiting = tracking.Blocker{
					Reason:  "DependsOn",
					Message: "task " + t.Name + " waits until task " + awaited + " is ready",
				}
			case s.pod == nil && !s.taken && budget > 0 && p.gang.Vacant(seat):
				pod := p.newPod(s)
				p.gang.Enrol(pod, seat)
				p.actions = append(p.actions, plan.Pods.Create(pod).OrWarn(p.stored, "FailedCreate", "Error creating"))
				budget--
			}
		}
	}
}
