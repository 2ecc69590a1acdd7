package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/client/gating"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/local/profile"
)

// gatePatience is how long a pod may be gated although its gang gives no cause.
const gatePatience = 5 * time.Minute

// gravity orders the troubles of pods, so that the one which tells most is shown.
type gravity int

const (
	healthy gravity = iota
	// gated says nothing that the gang's own cause does not.
	gated
	underWay
	warned
	stuck
	stranded
)

// trouble is why a pod that has not ended is doing no work.
type trouble struct {
	pod     *corev1.Pod
	gravity gravity
	cause   string
	remedy  remedy
	warning Warning
}

// accountsForGate reports whether another part of the answer says why a pod is gated.
func (e *explainer) accountsForGate(pod *corev1.Pod) bool {
	return len(e.answer.Causes) > 0 || (e.Child != nil && e.Child.Job.Owns(pod))
}

// explainPods names only the pod that is worst off, since the pods of a job are much alike.
func (e *explainer) explainPods() {
	var worst trouble
	alike := map[gravity]int{}
	for _, pod := range e.Pods {
		t := e.troubleOf(pod)
		alike[t.gravity]++
		if t.gravity > worst.gravity {
			worst = t
		}
	}
	if worst.gravity == healthy || (worst.gravity == gated && e.accountsForGate(worst.pod)) {
		return
	}
	e.because("%s", worst.cause)
	// A parent has not read the events of its other jobs, which may say why their pods are gated.
	if worst.gravity == gated && e.Child == nil && e.Now.Sub(worst.pod.CreationTimestamp.Time) > gatePatience {
		e.suspectController()
	}
	if w := worst.warning; w.Message != "" && !strings.Contains(worst.cause, w.Message) {
		e.quoteWarning(w)
	}
	e.offer(cmp.Or(worst.remedy, podRemedies[worst.warning.Reason]))
	if unschedulable(worst.pod) {
		e.explainShortages(worst.pod)
	}
	if count := alike[warned] + alike[stuck] + alike[stranded]; count > 1 {
		e.because("%d of its pods are stuck", count)
	}
}

func (e *explainer) troubleOf(pod *corev1.Pod) trouble {
	// explainStranded tells of a pod that waits for Volcano.
	if tracking.Ended(pod) || gating.Unheeded(pod) {
		return trouble{}
	}
	t := cmp.Or(e.troubleWithNode(pod), e.troubleInStatus(pod), e.stepOf(pod))
	t.pod = pod
	if t.gravity != healthy && t.gravity != stranded && !unschedulable(pod) {
		t.warning = e.lastWarning(pod)
	}
	if t.warning.Message != "" {
		t.gravity = max(t.gravity, warned)
	}
	return t
}

// troubleInStatus finds what the scheduler or the kubelet has reported on the pod.
func (e *explainer) troubleInStatus(pod *corev1.Pod) trouble {
	if pod.DeletionTimestamp != nil || (tracking.Gated(pod) && e.state.Blocked()) {
		return trouble{}
	}
	t := trouble{cause: PodCause(e.state, pod, e.Now)}
	for _, status := range tracking.Containers(pod) {
		if waiting := status.State.Waiting; waiting != nil && !slices.Contains(usualWaits, waiting.Reason) {
			words := strings.TrimSuffix(waiting.Reason+": "+waiting.Message, ": ")
			t.cause = cmp.Or(t.cause, fmt.Sprintf("container %s of pod %s waits in %s", status.Name, pod.Name, words))
			t.remedy = cmp.Or(t.remedy, podRemedies[waiting.Reason])
		}
	}
	if foreignGate(pod) != "" {
		t.remedy = remedies[tracking.ForeignGate]
	}
	if t.cause != "" {
		t.gravity = stuck
	}
	return t
}

// usualWaits are those of every container. If one lasts, only an event says why.
var usualWaits = []string{"", "ContainerCreating", "PodInitializing"}

var (
	remedyForImage  = remedy{text: "correct the image's name or tag, or give the pod imagePullSecrets for its registry"}
	remedyForVolume = remedy{text: "create the Secret, ConfigMap or claim that the volume names, or check its driver"}
)

// podRemedies are by the reason of a waiting container or of a warning.
var podRemedies = map[string]remedy{
	profile.ReasonImagePull:        remedyForImage,
	profile.ReasonImagePullBackOff: remedyForImage,
	profile.ReasonInvalidImageName: {text: "correct the image's name"},
	profile.ReasonImageNeverPull:   {text: "have the image put on the node, or change the imagePullPolicy"},
	profile.ReasonConfigError: {
		text: "create the Secret or ConfigMap that the container names, or correct its spec",
	},
	"FailedMount":            remedyForVolume,
	"FailedAttachVolume":     remedyForVolume,
	"FailedCreatePodSandBox": {text: "have the node's container runtime and network plugin looked at"},
	"Unhealthy":              {text: "correct the probe, or what it checks"},
}

// stepOf says how far a pod has come against which nothing is known.
func (e *explainer) stepOf(pod *corev1.Pod) trouble {
	step := func(format string, args ...any) trouble {
		return trouble{gravity: underWay, cause: "pod " + pod.Name + " " + fmt.Sprintf(format, args...)}
	}
	age := e.since(pod.CreationTimestamp.Time)
	initializing := slices.IndexFunc(pod.Status.InitContainerStatuses, func(s corev1.ContainerStatus) bool {
		return s.State.Running != nil && !s.Ready
	})
	switch {
	case pod.DeletionTimestamp != nil:
		return step("has been stopping for %s", e.since(tracking.DeletedAt(pod)))
	case tracking.Gated(pod):
		return trouble{gravity: gated, cause: "pod " + pod.Name + " is gated until its whole stage can start"}
	case pod.Spec.NodeName == "":
		return step("is %s old, and the scheduler has yet to give it a node", age)
	case pod.Status.Phase == corev1.PodRunning && tracking.Ready(pod):
		return trouble{}
	case pod.Status.Phase == corev1.PodRunning:
		words := strings.TrimSuffix(": "+tracking.Condition(pod, corev1.PodReady).Message, ": ")
		return step("is not ready on the node %s%s", pod.Spec.NodeName, words)
	case initializing >= 0:
		return step(
			"is %s old, and runs its init container %s",
			age,
			pod.Status.InitContainerStatuses[initializing].Name,
		)
	default:
		return step("is %s old, and the node %s has yet to start its containers", age, pod.Spec.NodeName)
	}
}

// lastWarning leaves out those that the pod has got over, and those that only repeat its status.
func (e *explainer) lastWarning(pod *corev1.Pod) Warning {
	var progressed time.Time
	if pod.DeletionTimestamp != nil {
		progressed = tracking.DeletedAt(pod)
	}
	for _, status := range tracking.Containers(pod) {
		if running := status.State.Running; running != nil && running.StartedAt.After(progressed) {
			progressed = running.StartedAt.Time
		}
	}
	for _, w := range e.Warnings[pod.UID] {
		over := w.LastSeen.Before(progressed) || (w.Reason == "FailedScheduling" && pod.Spec.NodeName != "")
		// A kubelet follows the cause of a failed pull with events of the same reason that only name the state.
		_, onlyState := podRemedies[strings.TrimPrefix(w.Message, "Error: ")]
		if !over && !onlyState && w.Reason != string(tracking.FailedWrite) {
			return w
		}
	}
	return Warning{}
}

func (e *explainer) quoteWarning(w Warning) {
	e.because("its last warning, %s ago, is %s: %s", e.since(w.LastSeen), w.Reason, w.Message)
}
