package preflight

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/kinds/workload"
)

// checkRules reports what the controller would, beyond the object's schema.
func (c *check) checkRules(item submit.Item) {
	for _, problem := range jobs.ProblemsOf(item.Object) {
		switch problem.Effect {
		case workload.Fails:
			c.refuse(item.Obstacle(problem.Field, problem.Text, "Correct the field."))
		case workload.Waits:
			c.warn(item.Obstacle(problem.Field, problem.Text, "The job will wait, and not run without it."))
		case workload.Ignored:
			c.warn(item.Obstacle(problem.Field, problem.Text, "It has no effect."))
		}
	}
}

// checkSample has the API server judge a pod template that the job's own schema does not.
func (c *check) checkSample(ctx context.Context, item submit.Item, set workload.PodSet) {
	if set.Sample == nil {
		return
	}
	// A dry run of a Pod would meet admission plugins, which refuse it for want of objects that the input may be
	// about to make. A PodTemplate is validated alike, and meets none.
	template := &corev1.PodTemplate{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "preflight-"},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: set.Sample.Labels, Annotations: set.Sample.Annotations},
			Spec:       set.Sample.Spec,
		},
	}
	templates := c.Client.Typed.CoreV1().PodTemplates(metav1.NamespaceDefault)
	_, err := templates.Create(ctx, template, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	for _, cause := range invalidFields(err) {
		field := set.Field + strings.TrimPrefix(cause.Field, "template.")
		c.refuse(item.Obstacle(field, cause.Message, "The API server refuses such a pod; correct the field."))
	}
}
