package cluster

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// Local nodes come within a second, so a short deadline soon tells of those that never will.
const autoscalingRoot = `{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: root,
  annotations: {muster.dev/autoscale: "true", muster.dev/autoscale-deadline: 20s}}, spec: {}}`

var queues = schema.GroupVersionResource{Group: "scheduling.volcano.sh", Version: "v1beta1", Resource: "queues"}

// LetQueuesAutoscale has the gangs of all queues ask for nodes. It does nothing on a cluster without queues, or if a
// user has set the root's annotations otherwise.
func (c *Cluster) LetQueuesAutoscale(ctx context.Context) error {
	client, err := dynamic.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	apply := metav1.PatchOptions{FieldManager: "muster-autoscale"}
	_, err = client.Resource(queues).Patch(ctx, "root", types.ApplyPatchType, []byte(autoscalingRoot), apply)
	return unless(apierrors.IsConflict, unless(apierrors.IsNotFound, err))
}
