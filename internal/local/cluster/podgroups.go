package cluster

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/deploy"
)

const podGroupsPolicy = "muster-podgroups"

// GateVolcanoPods sets whether new pods with schedulerName: volcano are gated for Muster, and returns once that is
// in force. That can take a second, which is how often the API server loads its policies.
func (c *Cluster) GateVolcanoPods(ctx context.Context, gate bool) error {
	ctx, cancel := c.WhileRunning(ctx)
	defer cancel()
	if err := c.setPodGroupsPolicy(ctx, gate); err != nil {
		return fmt.Errorf("set the admission policy %s: %w", podGroupsPolicy, err)
	}
	if err := c.PrepareNamespace(ctx, metav1.NamespaceSystem); err != nil {
		return err
	}
	probe := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-"},
		Spec: corev1.PodSpec{
			SchedulerName: "volcano",
			Containers:    []corev1.Container{{Name: "probe", Image: "probe"}},
		},
	}
	return await(ctx, "the admission policy "+podGroupsPolicy, func(ctx context.Context) error {
		dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
		admitted, err := c.client.CoreV1().Pods(metav1.NamespaceSystem).Create(ctx, probe, dryRun)
		if err == nil && (len(admitted.Spec.SchedulingGates) > 0) != gate {
			return errors.New("it is not in force")
		}
		return err
	})
}

func (c *Cluster) setPodGroupsPolicy(ctx context.Context, gate bool) error {
	policies := c.client.AdmissionregistrationV1().MutatingAdmissionPolicies()
	bindings := c.client.AdmissionregistrationV1().MutatingAdmissionPolicyBindings()
	if !gate {
		return unless(apierrors.IsNotFound, bindings.Delete(ctx, podGroupsPolicy, metav1.DeleteOptions{}))
	}
	documents := deploy.PodGroups()
	apply := metav1.PatchOptions{FieldManager: "muster", Force: new(true)}
	_, policyErr := policies.Patch(ctx, podGroupsPolicy, types.ApplyPatchType, documents[0], apply)
	_, bindingErr := bindings.Patch(ctx, podGroupsPolicy, types.ApplyPatchType, documents[1], apply)
	return errors.Join(policyErr, bindingErr)
}
