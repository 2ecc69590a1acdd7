package sim

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/test/script"
)

const (
	bystanders = "bystanders"
	// harmClass is that of the failures in which one job has stopped another.
	harmClass = "one job stopped another"
	// bystandersPatience outlasts the longest wait between retries.
	bystandersPatience = 20 * time.Second
)

// The gang has a node and a queue that no other job can use. The node is larger than all guarantees together.
var bystanderLines = script.ParseAll(`
create Queue/spare {}
create Node/spare {spec: {taints: [{key: spare, effect: NoSchedule}]}, metadata: {labels: {pool: spare}},
  status: {allocatable: {cpu: 9, pods: 110}}}
in bystanders job plain {}
in bystanders vcjob gang {queue: spare, tasks: [{name: w, replicas: 1,
  template: {spec: {nodeSelector: {pool: spare}, tolerations: [{key: spare, operator: Exists}]}}}]}
`)

// checkBystanders is "bystanders". All faults stop but the refusals. Two new jobs must then
// finish, and all jobs outside the refused namespaces must settle.
func (w *World) checkBystanders(script.Line) error {
	w.stopPassingFaults()
	for _, line := range bystanderLines {
		if err := w.stage.Do(w.ctx, line); err != nil {
			return fmt.Errorf("%s: %w", line, err)
		}
		w.takeInChanges(nil)
	}
	w.runFor(bystandersPatience)
	w.succeedAll(func(pod *corev1.Pod) bool { return !w.refusesIn(pod.Namespace) })
	inDoubt := slices.ContainsFunc(script.All(w.stage, plan.Gangs), w.cannotBeFenced)
	for _, job := range []string{"plain", "gang"} {
		facts := w.stage.Facts(job)
		finished := facts["state"] == "Complete" || facts["state"] == "Completed"
		if !finished && (!inDoubt || facts["reason"] != "NoRoom") {
			w.fail(harmClass, "The job %s/%s has not finished: %s", bystanders, job, facts)
		}
	}
	w.comeToRest()
	findings := slices.DeleteFunc(w.auditor.Settled(w.now), w.aboutRefusedNamespace)
	if slices.ContainsFunc(script.All(w.stage, plan.Gangs), w.cannotBeFenced) {
		findings = slices.DeleteFunc(findings, aboutLackOfRoom)
	}
	w.heed(findings)
	return nil
}

// cannotBeFenced reports whether nothing can rule out a late placement of a Gang. The room
// that such a placement could name is rightly kept from other gangs.
func (w *World) cannotBeFenced(g *v1alpha1.Gang) bool {
	denied := func(verb string, part engine.Subresource) bool {
		return w.denial(&request{verb: verb, ref: plan.Gangs.Ref(g), part: part}) != nil
	}
	mustStay := g.Status.PlacedAt != nil || denied("delete", engine.Whole)
	return denied("update", engine.Whole) && denied("update", engine.Status) && mustStay
}

func aboutLackOfRoom(f audit.Finding) bool {
	g, isGang := f.Evidence[0].Object.(*v1alpha1.Gang)
	return isGang && g.Status.PlacedAt == nil && g.Status.Reason == "NoRoom"
}

func (w *World) refusesIn(namespace string) bool {
	return slices.ContainsFunc(w.policies, func(p policy) bool { return p.namespace == namespace })
}

func (w *World) aboutRefusedNamespace(f audit.Finding) bool {
	return slices.ContainsFunc(f.Evidence, func(e *audit.Write) bool { return w.refusesIn(e.Object.GetNamespace()) })
}

// noteDamage remembers a job whose ledger the last write damaged in mid-flight.
func (w *World) noteDamage() {
	w.Reached["damaged ledger"]++
	if w.paused {
		w.damaged[w.log[len(w.log)-1].Object.GetUID()] = true
	}
}

// followsFromDamage reports whether a finding is about what a job had stored only in its ledger:
// attempts, outcomes and verdicts. Its gang, its liveness and all other jobs are judged in full.
func (w *World) followsFromDamage(f audit.Finding) bool {
	restsOnLedger := []audit.Rule{
		audit.NoSurplusPod,
		audit.ExactCounts,
		audit.VerdictsStand,
		audit.FinishedMeansFinished,
	}
	ofGang := func(e *audit.Write) bool { return e.Resource == plan.Gangs.Resource }
	lostRetry := f.Rule == audit.EvictionsPayOff && !slices.ContainsFunc(f.Evidence, ofGang)
	return (lostRetry || slices.Contains(restsOnLedger, f.Rule)) &&
		slices.ContainsFunc(f.Evidence, func(e *audit.Write) bool {
			owner := metav1.GetControllerOfNoCopy(e.Object)
			return w.damaged[e.Object.GetUID()] || (owner != nil && w.damaged[owner.UID])
		})
}
