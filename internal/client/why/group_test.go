package why

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/client/gating"
	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
)

// factsAboutGroup describes the PodGroup of a PyTorchJob.
func factsAboutGroup(t *testing.T, status string) Facts {
	const metadata = `apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: pg, uid: pg,
		creationTimestamp: "2001-09-09T00:46:40Z", ownerReferences: [{kind: PyTorchJob, name: train, uid: train}]}`
	facts := factsAbout(workload.State{})
	facts.Job = jobs.Of(jobs.PodGroups, decode[unstructured.Unstructured](t, "{"+metadata+", status: "+status+"}"))
	return facts
}

func unboundPod(t *testing.T, spec string) *corev1.Pod {
	pod := podWith(t, "{phase: Pending}")
	pod.Spec = *decode[corev1.PodSpec](t, spec)
	return pod
}

func TestAGroupThatLacksPodsIsAdvisedByThoseItHas(t *testing.T) {
	facts := factsAboutGroup(t, "{phase: Unknown}")
	facts.Job.State.Blocker = tracking.Blocker{Reason: tracking.PodsMissing, Message: "has too few"}
	wantAnswer(t, facts, "its PodGroup pg: has too few", "pytorchjob/train, which may have finished", "!lower")

	gated := unboundPod(t, "{schedulingGates: [{name: muster.dev/gang}]}")
	gated.Annotations = map[string]string{tracking.SchedulerAnnotation: tracking.VolcanoScheduler}
	facts.Pods = []*corev1.Pod{gated}
	wantAnswer(t, facts, "lower the minimum", "!may have finished", "!help: wait", "!doctor")
}

func TestAnAdmittedGroupIsNotToldToWaitForPodsThatHaveCome(t *testing.T) {
	facts := factsAboutGroup(t, "{phase: Inqueue}")
	facts.Job.State.Blocker = tracking.Blocker{Reason: tracking.AwaitsPods, Message: "is admitted"}
	facts.Gang = decode[v1alpha1.Gang](t, "{spec: {group: {}}}")
	wantAnswer(t, facts, "wait for the pods", "!have come")

	facts.Gang.Spec.PodSets = []v1alpha1.PodSet{{Name: "pods"}}
	wantAnswer(t, facts, "its pods have come", "!wait for the pods")
}

func TestAPodThatWaitsForVolcanoIsExplainedByThePolicy(t *testing.T) {
	facts := factsAboutGroup(t, "{phase: Inqueue}")
	facts.Pods = []*corev1.Pod{unboundPod(t, "{schedulerName: volcano}")}
	wantAnswer(t, facts, "pod train-0 waits for a scheduler named volcano", "unless Volcano is to run it")
	facts.Policy = new(gating.Missing)
	wantAnswer(t, facts, "is not installed", "'muster install'")
	facts.Denied = map[Right]bool{toInstall: true}
	wantAnswer(t, facts, "have that policy installed", "!'muster ")
}

func TestAGroupThatVolcanoRunsGetsNoAdviceAboutMuster(t *testing.T) {
	const conditions = `conditions: [{type: Unschedulable, status: "True", transitionID: a,
		message: 1/2 tasks in gang}]`
	facts := factsAboutGroup(t, "{phase: Inqueue, "+conditions+"}")
	facts.Pods = []*corev1.Pod{unboundPod(t, "{schedulerName: volcano}")}
	facts.Policy = new(gating.Missing)
	wantAnswer(t, facts, "1/2 tasks in gang", "!policy", "!'muster ")

	facts = factsAboutGroup(t, "{phase: Running, running: 1, "+conditions+"}")
	facts.Pods = []*corev1.Pod{podWith(t, readyPod)}
	wantCauses(t, facts, Progressing)
}
