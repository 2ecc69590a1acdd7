package volcanojob

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/schedule/gang"
)

// act plans what follows from the ledger.
func (p *pass) act() {
	p.stopAndRelease()
	// A job with errors in its spec gets this far without a verdict only in the pass that resumes it.
	if p.ledger.Verdict != nil || len(p.slots) == 0 || len(p.specErrors) > 0 {
		p.WithdrawGang()
		return
	}
	gaps := Gaps(p.job)
	if i := slices.IndexFunc(gaps, func(g Gap) bool { return g.Hard }); i >= 0 {
		p.Waiting = tracking.Blocker{Reason: tracking.Unsupported, Message: gaps[i].String()}
		return
	}
	p.run()
}

func (p *pass) run() {
	if leaving := p.leaving(); len(leaving) > 0 && leaving[0].Spec.NodeName != "" {
		p.Waiting = tracking.Blocker{
			Reason:  tracking.PodTerminating,
			Message: "waits until pod " + leaving[0].Name + " has left the node " + leaving[0].Spec.NodeName,
		}
	}
	p.depositSecret()
	missing := p.missingObjects()
	p.Act(missing...)
	blockedSlots := p.slotsWithForeignPods()
	for _, s := range blockedSlots {
		s.taken = true
		p.AwaitName("the pod " + s.name + " exists, and is not this job's")
	}
	ready := len(missing) == 0 && !p.midRestart()
	if p.Gang.Absent() && (!ready || len(blockedSlots) > 0) {
		p.PostponeGang()
		return
	}
	p.RequestGang(owner, p.gangSpec())
	if ready {
		p.createPods()
	}
}

// slotsWithForeignPods returns the unfinished slots whose name belongs to a pod that is not the job's.
func (p *pass) slotsWithForeignPods() (slots []*slot) {
	for _, s := range p.slots {
		if !s.taken && !p.finished(s) && p.PodExists(s.name) {
			slots = append(slots, s)
		}
	}
	return slots
}

// leaving returns the pods that have to go: those of spent attempts, and those that the job must stop.
func (p *pass) leaving() []*corev1.Pod {
	stays := make(map[*corev1.Pod]bool, len(p.slots))
	for _, s := range p.slots {
		stays[s.pod] = s.pod != nil && (p.finished(s) || !p.mustStop(s.pod))
	}
	return slices.DeleteFunc(slices.Clone(p.pods), func(pod *corev1.Pod) bool { return stays[pod] })
}

func (p *pass) mustStop(pod *corev1.Pod) bool { return p.ledger.Verdict != nil || p.Gang.Recalls(pod) }

// midRestart reports whether pods from before a restart, or of an earlier gang, are still there.
func (p *pass) midRestart() bool {
	return (p.restarting() || p.Gang.Absent()) && len(p.leaving()) > 0
}

func (p *pass) stopAndRelease() {
	current := make(map[*corev1.Pod]*slot, len(p.slots))
	for _, s := range p.slots {
		current[s.pod] = s
	}
	awaitsMarks := p.MarkVictims(p.pods)
	for _, pod := range p.pods {
		if tracking.Active(pod) && awaitsMarks(pod) {
			continue
		}
		switch s := current[pod]; {
		case s == nil && pod.DeletionTimestamp == nil:
			// If the pod has been evicted behind a stale view, this conflicts and the pod is marked first.
			p.delete(plan.Pods.Delete(pod).IfUnchanged(pod))
		case s == nil, p.finished(s):
			p.Act(tracking.Abandon(pod)...)
		case p.mustStop(pod):
			// If the pod has succeeded behind a stale view, this conflicts and the success is counted.
			p.delete(plan.Pods.Delete(pod).IfUnchanged(pod))
		}
	}
}

func (p *pass) delete(effect plan.Effect) {
	p.Act(effect.OrWarn(p.stored, "FailedDelete", "Error deleting"))
}

func (p *pass) createPods() {
	var vacant []*slot
	for i := range p.job.Spec.Tasks {
		t := &p.job.Spec.Tasks[i]
		if awaited := p.awaited(t); awaited != "" {
			p.noteDependency(t, awaited)
			continue
		}
		for _, s := range p.byTask[t.Name] {
			if !p.finished(s) && !s.taken && p.Gang.Vacant(s.seat()) {
				vacant = append(vacant, s)
			}
		}
	}
	for _, s := range vacant[:min(len(vacant), decision.MaxCreates)] {
		pod := p.newPod(s)
		p.Gang.Enrol(pod, s.seat())
		p.Act(plan.Pods.Create(pod).OrWarn(p.stored, "FailedCreate", "Error creating"))
	}
}

// noteDependency gives the awaited task as the cause of the wait, if any pod of t is yet to start.
func (p *pass) noteDependency(t *volcano.TaskSpec, awaited string) {
	// A pod that was created just before the awaited task lost its readiness stays gated.
	unstarted := func(s *slot) bool { return !p.finished(s) && (s.pod == nil || tracking.Gated(s.pod)) }
	if slices.ContainsFunc(p.byTask[t.Name], unstarted) {
		p.Waiting = tracking.Blocker{
			Reason:  tracking.DependsOn,
			Message: "task " + t.Name + " waits until task " + awaited + " is ready",
		}
	}
}

func (s *slot) seat() gang.Seat { return gang.Seat{Set: s.task.Name, Member: s.index} }
