package loadtest

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

const (
	// graceSeconds is short, since a benchmark has nothing to save and the next one waits for the node.
	graceSeconds = 5
	// stopPatience is how long a kubelet gets to end a pod before Muster deletes the pod with its logs.
	stopPatience = 3 * graceSeconds * time.Second
)

// stop frees the nodes of a test that has its verdict.
func (p *pass) stop(pods []*corev1.Pod) {
	for _, pod := range pods {
		if tracking.Active(pod) && pod.Spec.NodeName != "" {
			p.stopOnNode(pod)
		} else {
			p.Act(tracking.Dismiss(pod)...)
		}
	}
}

// stopOnNode gives a pod a deadline that has passed, so that its kubelet ends it. A delete would take the logs along.
func (p *pass) stopOnNode(pod *corev1.Pod) {
	since, err := time.Parse(time.RFC3339, pod.Annotations[tracking.StoppedAnnotation])
	deadline := since.Add(stopPatience)
	// A time that lies ahead comes from an edit, and would keep the pod on its node until then.
	stopped := err == nil && p.Reached(since.Add(-stopPatience))
	switch {
	case !stopped:
		annotations := plan.Fields{tracking.StoppedAnnotation: p.Now.UTC().Format(time.RFC3339)}
		p.Act(plan.Pods.Patch(pod, types.MergePatchType, plan.Fields{
			"metadata": plan.Fields{"annotations": annotations},
			"spec":     plan.Fields{"activeDeadlineSeconds": 1},
		}))
	case tracking.Held(pod):
		p.Act(tracking.Release(pod))
	case p.Reached(deadline):
		p.Act(plan.Pods.Delete(pod).IfUnchanged(pod))
	default:
		p.WakeAt(deadline)
	}
}
