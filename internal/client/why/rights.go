package why

import (
	"context"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/core/plan"
)

// Right is something that advice may tell the user to do, and that not every user may.
type Right int

const (
	noRight Right = iota
	toResume
	toReadLogs
	toReadEvents
	toDeletePods
	toSeeQueues
	toSeePriorities
	toCreateQueues
	toChangeQueues
	toCreatePriorities
	toChangeNodes
	toExamine
	toInstall
)

// requestsOf returns the requests that each right stands for.
func requestsOf(job jobs.Job) map[Right][]authorizationv1.ResourceAttributes {
	type request = authorizationv1.ResourceAttributes
	anywhere := func(verb string, resource *plan.Resource) request {
		return request{Verb: verb, Group: resource.Group, Resource: resource.Plural}
	}
	namespace := job.GetNamespace()
	return map[Right][]request{
		toResume:     {requestToResume(job)},
		toReadLogs:   {{Namespace: namespace, Verb: "get", Resource: "pods", Subresource: "log"}},
		toReadEvents: {{Namespace: namespace, Verb: "list", Resource: "events"}},
		toDeletePods: {{Namespace: namespace, Verb: "delete", Resource: "pods"}},
		toSeeQueues: {
			anywhere("list", plan.Queues.Resource),
			anywhere("list", plan.Gangs.Resource),
			anywhere("list", plan.PriorityClasses.Resource),
		},
		toSeePriorities:    {anywhere("list", plan.PriorityClasses.Resource)},
		toCreateQueues:     {anywhere("create", plan.Queues.Resource)},
		toChangeQueues:     {anywhere("update", plan.Queues.Resource)},
		toCreatePriorities: {anywhere("create", plan.PriorityClasses.Resource)},
		toChangeNodes:      {anywhere("patch", plan.Nodes.Resource)},
		toExamine: {
			{Verb: "create", Group: authorizationv1.GroupName, Resource: "subjectaccessreviews"},
			{Verb: "list", Group: "apps", Resource: "deployments"},
		},
		toInstall: {
			{Verb: "create", Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"},
			{Verb: "escalate", Group: "rbac.authorization.k8s.io", Resource: "clusterroles"},
		},
	}
}

func requestToResume(job jobs.Job) authorizationv1.ResourceAttributes {
	request := authorizationv1.ResourceAttributes{Namespace: job.GetNamespace(), Verb: "patch", Name: job.GetName()}
	resource := job.Kind.Resource
	// A kind that cannot pause is never advised to resume.
	if write, _ := job.Kind.Suspend(job.Typed, false); write.Object != nil {
		request.Verb = "create"
		request.Name = ""
		resource = write.Resource
	}
	request.Group = resource.Group
	request.Resource = resource.Plural
	return request
}

// readRights takes a review that fails for a denial.
func (f *Facts) readRights(ctx context.Context, client *submit.Client) error {
	requests := requestsOf(f.Job)
	var allowed [toInstall + 1]bool
	var group errgroup.Group
	for right := range requests {
		group.Go(func() (err error) {
			allowed[right], err = mayAll(ctx, client, requests[right])
			return err
		})
	}
	err := group.Wait()
	f.Denied = map[Right]bool{}
	for right := range requests {
		f.Denied[right] = !allowed[right]
	}
	return err
}

func mayAll(ctx context.Context, client *submit.Client, requests []authorizationv1.ResourceAttributes) (bool, error) {
	for _, request := range requests {
		review, err := client.Typed.AuthorizationV1().SelfSubjectAccessReviews().Create(
			ctx,
			&authorizationv1.SelfSubjectAccessReview{
				Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &request},
			},
			metav1.CreateOptions{},
		)
		if err != nil || !review.Status.Allowed {
			return false, err
		}
	}
	return true, nil
}
