package script

import (
	"context"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	jobsetapi "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"muster.dev/muster/internal/kinds/jobset"
)

// createJobSet is "jobset name [QUEUE] {spec}".
func (s *Stage) createJobSet(ctx context.Context, line Line) error {
	labels := ""
	if queue := line.Word(1); queue != "" {
		labels = "muster.dev/queue: " + queue
	}
	fields := fmt.Sprintf("{metadata: {labels: {%s}}, spec: %s}", labels, line.Body)
	return s.createFrom(ctx, jobset.JobSets.Resource, line.Word(0), fields)
}

// completeJobSet hands the set's Jobs over, and adds the defaults of JobSet's CRD and webhook.
func (s *Stage) completeJobSet(set *jobsetapi.JobSet) {
	for i := range set.Spec.ReplicatedJobs {
		replicated := &set.Spec.ReplicatedJobs[i]
		replicated.Replicas = max(replicated.Replicas, 1)
		spec := &replicated.Template.Spec
		if spec.CompletionMode == nil {
			spec.CompletionMode = new(batchv1.IndexedCompletion)
		}
		s.handOver(spec)
	}
}

// replicatedSpecs returns the pod specs of a set's Jobs.
func replicatedSpecs(set *jobsetapi.JobSet) (specs []*corev1.PodSpec) {
	for i := range set.Spec.ReplicatedJobs {
		specs = append(specs, &set.Spec.ReplicatedJobs[i].Template.Spec.Template.Spec)
	}
	return specs
}
