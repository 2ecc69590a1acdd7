package why

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
)

// adviceForEvictedGroup promises no retry, since an operator counts those in its own way.
const adviceForEvictedGroup = "wait, since it gets room again in its turn"

// readGroup is for a job whose pods wait in a PodGroup, as those of an MPIJob's launcher do.
func (f *Facts) readGroup(ctx context.Context, client *submit.Client, defaults kinds.Defaults) error {
	waiting := slices.IndexFunc(f.Pods, tracking.AwaitsPodGroup)
	if f.Job.Kind.IsGroup() || waiting < 0 {
		return nil
	}
	group, err := jobs.GroupOf(ctx, client.Dynamic, f.Pods[waiting])
	if err != nil {
		return err
	}
	facts, err := Gather(ctx, client, group, defaults)
	f.Group = &facts
	f.noteUnreadOf(facts)
	return err
}

func (f *Facts) noteUnreadOf(other Facts) {
	for _, unread := range other.Unread {
		if !slices.Contains(f.Unread, unread) {
			f.Unread = append(f.Unread, unread)
		}
	}
}

// readOwnersEvents is for a group that lacks pods, since their maker tells of a refusal in an event.
func (f *Facts) readOwnersEvents(ctx context.Context, client *submit.Client) error {
	owner := workload.OwnerOf(f.Job)
	if owner == nil || f.Warnings == nil || !lacksPods(f.Job.State.Blocker.Reason) {
		return nil
	}
	about := fields.Set{"involvedObject.uid": string(owner.UID)}
	warnings, err := readWarnings(ctx, client.Typed, f.Job.GetNamespace(), about)
	maps.Copy(f.Warnings, warnings)
	return err
}

func lacksPods(reason tracking.Reason) bool {
	return reason == tracking.AwaitsPods || reason == tracking.PodsMissing
}

// explainMembership gives the answer about the PodGroup in which the job's pods wait.
func (e *explainer) explainMembership() {
	if e.Group == nil {
		return
	}
	group := e.Group.Job
	if !group.StandIn && group.Title() != e.Job.Title() {
		e.because("its pods start together with those of %s", group.Title())
	}
	answer := Explain(*e.Group)
	e.answer.Causes = append(e.answer.Causes, answer.Causes...)
	e.adopt(answer)
}

// adopt takes over all but the causes from the answer about what holds the job up.
func (e *explainer) adopt(answer Answer) {
	e.answer.Log = answer.Log
	e.answer.ExpectedStart = answer.ExpectedStart
	e.answer.InTheWay = answer.InTheWay
	e.answer.Unexplained = e.answer.Unexplained || answer.Unexplained
	for _, advice := range answer.Advice {
		e.advise(advice)
	}
}

// explainGroup takes the place of explainBlocker.
func (e *explainer) explainGroup() {
	switch {
	case e.state.Rest == workload.Ended:
		e.because("all its pods have ended; Muster only schedules them, and does not know whether more will come")
		e.explainFailedMember()
	case e.Job.StandIn:
		e.explainMissingGroup()
	case e.state.Unclaimed() && e.Gang == nil:
		e.explainSilence()
	default:
		if g := e.Gang; g != nil && g.Status.Message != "" && !lacksPods(tracking.Reason(g.Status.Reason)) {
			e.explainGang()
		}
		e.explainGroupStatus()
	}
}

// explainGroupStatus adds what the group knows and its Gang does not.
func (e *explainer) explainGroupStatus() {
	blocker := e.state.Blocker
	gangSaidIt := e.Gang != nil && e.Gang.Status.Reason == string(blocker.Reason) && !lacksPods(blocker.Reason)
	// explainStranded knows more about a pod that was not gated.
	if blocker.Message == "" || gangSaidIt || blocker.Reason == tracking.NotGated {
		return
	}
	e.because("its PodGroup %s: %s", e.Job.GetName(), blocker.Message)
	switch {
	case blocker.Reason == tracking.AwaitsPods && e.Gang != nil && !gang.OnlySums(e.Gang):
		e.advise("wait, since its pods have come and are being started")
	case lacksPods(blocker.Reason):
		e.explainLackOfPods()
		e.explainFailedMember()
	default:
		e.adviseOn(blocker)
	}
}

func (e *explainer) explainLackOfPods() {
	maker := "whatever makes its pods"
	// A pod that owns a group, as a leader or a driver does, is one of its members.
	if owner := workload.OwnerOf(e.Job); owner != nil && owner.Kind != "Pod" {
		maker = owner.Title()
		if warnings := e.Warnings[owner.UID]; len(warnings) > 0 {
			w := warnings[0]
			e.because("the last warning about %s, %s ago, is %s: %s", maker, e.since(w.LastSeen), w.Reason, w.Message)
			e.adviseOn(tracking.Blocker{Message: w.Message})
		}
	}
	someWait := slices.ContainsFunc(e.Pods, tracking.AwaitsPodGroup)
	switch {
	case e.state.Blocker.Reason == tracking.AwaitsPods:
		e.advise("wait for the pods; if they do not come, look at the status and events of " + maker)
	case someWait:
		e.advise("look at the status and events of " + maker)
		e.advise("if the missing pods come only once the others run, lower the minimum to those that come first")
	default:
		e.advise("look at the status and events of " + maker + ", which may have finished or be suspended")
	}
}

// explainFailedMember is for a group that may have come to a halt because a pod failed.
func (e *explainer) explainFailedMember() {
	if f := e.Failure; f != nil && !f.Stopped && tracking.Ended(f.Pod) {
		e.explainFailure()
	}
}

func (e *explainer) explainMissingGroup() {
	waiting := slices.IndexFunc(e.Pods, tracking.AwaitsPodGroup)
	if waiting < 0 {
		return
	}
	pod := e.Pods[waiting]
	e.because("pod %s waits for the PodGroup %s, which does not exist", pod.Name, e.Job.GetName())
	if namesGroup(pod) {
		e.advise("have that PodGroup created, or correct the pod's annotation " + scheduling.KubeGroupNameAnnotationKey)
		return
	}
	refusals := e.warningsFor(tracking.FailedCreate)
	switch {
	case len(refusals) > 0:
		e.because("Muster cannot make it: %s", refusals[0].Message)
		e.offer(remedies[tracking.FailedWrite])
	case e.age() > workload.UnclaimedPatience:
		e.suspectController()
	}
}

func namesGroup(pod *corev1.Pod) bool {
	return pod.Annotations[scheduling.KubeGroupNameAnnotationKey] != ""
}
