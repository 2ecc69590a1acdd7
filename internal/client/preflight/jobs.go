package preflight

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
)

// checkRules reports what the controller would, beyond the object's schema.
func (c *check) checkRules(item submit.Item) {
	if kinds.All.Of(item.Source.GroupVersionKind()) != nil {
		// The rules of Volcano's CronJob include those of the job that stands in for it.
		item = submit.Item{Source: item.Source, Object: item.Source.Unstructured}
	}
	fromServer := c.Obstacles
	for _, problem := range jobs.ProblemsOf(item.Object) {
		switch problem.Effect {
		case workload.Fails:
			obstacle := item.Obstacle(problem.Field, problem.Text, "Correct the field.")
			repeats := func(earlier manifest.Obstacle) bool { return sameValue(earlier, obstacle) }
			if !slices.ContainsFunc(fromServer, repeats) {
				c.refuse(obstacle)
			}
		case workload.Waits:
			c.warn(item.Obstacle(problem.Field, problem.Text, "The job will wait, and not run without it."))
		case workload.Ignored:
			c.warn(item.Obstacle(problem.Field, problem.Text, "It has no effect."))
		}
	}
}

// checkSchedulingIsKept finds the gang policy of a Job or CronJob that a server without its feature gate drops in
// silence, even under strict validation.
func (c *check) checkSchedulingIsKept(item submit.Item, stored *unstructured.Unstructured) {
	for _, field := range []string{"spec.scheduling", "spec.jobTemplate.spec.scheduling"} {
		path := strings.Split(field, ".")
		sent, _, _ := unstructured.NestedFieldNoCopy(item.Source.Object, path...)
		kept, _, _ := unstructured.NestedFieldNoCopy(stored.Object, path...)
		if sent != nil && kept == nil {
			const problem = "the API server drops this field, because its feature gate WorkloadWithJob is off"
			c.warn(item.Source.Obstacle(field, problem, "For a gang, use the label "+gang.QueueLabel+"."))
		}
	}
}

// sameValue reports whether two obstacles are about one value. The controller repeats the rules of its CRD. The
// server reports such a rule on an enclosing field, and names the value's own field in the text.
func sameValue(server, controller manifest.Obstacle) bool {
	if server.Place != controller.Place || server.Field == "" {
		return false
	}
	name := controller.Field[strings.LastIndex(controller.Field, ".")+1:]
	encloses := strings.HasPrefix(controller.Field, server.Field)
	return server.Field == controller.Field || (encloses && strings.Contains(server.Problem, name))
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
