package preflight

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/submit"
)

// checkSampleJobs has the API server judge the Jobs that another controller will make for an item. That controller
// would only try again and again.
func (c *check) checkSampleJobs(ctx context.Context, item submit.Item) {
	for _, sample := range jobs.SamplesOf(item.Object) {
		job := sample.Job
		job.ObjectMeta = metav1.ObjectMeta{GenerateName: "preflight-", Labels: job.Labels, Annotations: job.Annotations}
		// The item's own namespace may not exist yet.
		for _, namespace := range []string{item.Object.GetNamespace(), metav1.NamespaceDefault} {
			options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
			_, err := c.Client.Typed.BatchV1().Jobs(namespace).Create(ctx, job, options)
			for _, cause := range invalidFields(err) {
				const remedy = "The API server refuses such a Job; correct the field."
				c.refuse(item.Obstacle(sample.Field+cause.Field, cause.Message, remedy))
			}
			if !apierrors.IsNotFound(err) {
				break
			}
		}
	}
}
