package cluster

import (
	"context"
	"errors"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/deploy"
	"muster.dev/muster/internal/local/profile"
)

// HandJobsToMuster sets whether new Jobs without a spec.managedBy get Muster's, and
// returns once that is in force.
func (c *Cluster) HandJobsToMuster(ctx context.Context, hand bool) error {
	ctx, cancel := c.WhileRunning(ctx)
	defer cancel()
	if err := c.setHandoverPolicy(ctx, hand); err != nil {
		return fmt.Errorf("set the admission policy %s: %w", profile.HandoverPolicy, err)
	}
	probe := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-"},
		Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "probe", Image: "probe"}},
		}}},
	}
	return await(ctx, "the admission policy", func(ctx context.Context) error {
		dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
		admitted, err := c.client.BatchV1().Jobs(metav1.NamespaceSystem).Create(ctx, probe, dryRun)
		if err == nil && (admitted.Spec.ManagedBy != nil) != hand {
			return errors.New("it is not in force")
		}
		return err
	})
}

func (c *Cluster) setHandoverPolicy(ctx context.Context, hand bool) error {
	api := c.client.AdmissionregistrationV1()
	name := metav1.ObjectMeta{Name: profile.HandoverPolicy}
	if !hand {
		err := api.MutatingAdmissionPolicyBindings().Delete(ctx, profile.HandoverPolicy, metav1.DeleteOptions{})
		return unless(apierrors.IsNotFound, err)
	}
	var policy admissionv1.MutatingAdmissionPolicy
	if err := yaml.Unmarshal(deploy.Handover()[0], &policy); err != nil {
		return err
	}
	policy.ObjectMeta = name
	_, policyErr := api.MutatingAdmissionPolicies().Create(ctx, &policy, metav1.CreateOptions{})
	binding := &admissionv1.MutatingAdmissionPolicyBinding{
		ObjectMeta: name,
		Spec:       admissionv1.MutatingAdmissionPolicyBindingSpec{PolicyName: profile.HandoverPolicy},
	}
	_, bindingErr := api.MutatingAdmissionPolicyBindings().Create(ctx, binding, metav1.CreateOptions{})
	return errors.Join(unless(apierrors.IsAlreadyExists, policyErr), unless(apierrors.IsAlreadyExists, bindingErr))
}

func unless(harmless func(error) bool, err error) error {
	if harmless(err) {
		return nil
	}
	return err
}
