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
	// stopPatience is how long a kubelet gets to end a pod before that is deleted, logs and all.
	stopPatience = 3 * graceSeconds * time.Second
)

// stop frees the nodes of a test that has its verdict. A delete would take the logs
// along, so a pod on a node gets a deadline that has passed, and its kubelet ends it.
func stop(pods []*corev1.Pod, now time.Time, result *plan.Plan) (effects []plan.Effect) {
	for _, pod := range pods {
		since, err := time.Parse(time.RFC3339, pod.Annotations[tracking.StoppedAnnotation])
		switch deadline := since.Add(stopPatience); {
		case !tracking.Active(pod) || pod.Spec.NodeName == "":
			effects = append(effects, tracking.Dismiss(pod)...)
		case err != nil:
			effects = append(effects, plan.Pods.Patch(pod, types.MergePatchType, plan.Fields{
				"metadata": plan.Fields{
					"annotations": plan.Fields{tracking.StoppedAnnotation: now.UTC().Format(time.RFC3339)},
				},
				"spec": plan.Fields{"activeDeadlineSeconds": 1},
			}))
		case tracking.Held(pod):
			effects = append(effects, tracking.Release(pod))
		case deadline.After(now):
			result.RecheckBy(deadline)
		default:
			effects = append(effects, plan.Pods.Delete(pod).IfUnchanged(pod))
		}
	}
	return effects
}
