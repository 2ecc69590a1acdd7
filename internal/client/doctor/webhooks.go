package doctor

import (
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
)

// webhooks finds those of Volcano, which stay when its Deployments go.
func (e *examination) webhooks(ctx context.Context) error {
	for _, plural := range []string{"mutatingwebhookconfigurations", "validatingwebhookconfigurations"} {
		resource := admissionv1.SchemeGroupVersion.WithResource(plural)
		err := e.each(ctx, resource, metav1.ListOptions{}, func(obj *unstructured.Unstructured) {
			e.examineWebhooks(ctx, obj)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *examination) examineWebhooks(ctx context.Context, obj *unstructured.Unstructured) {
	// A mutating configuration has all the fields of a validating one.
	var configuration admissionv1.MutatingWebhookConfiguration
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &configuration); err != nil {
		return
	}
	ofOthers := func(hook admissionv1.MutatingWebhook) bool { return !isOfReplacedProject(hook.Name) }
	hooks := slices.DeleteFunc(configuration.Webhooks, ofOthers)
	if len(hooks) == 0 {
		return
	}
	title := strings.ToLower(obj.GetKind()) + "/" + obj.GetName()
	refuses := func(hook admissionv1.MutatingWebhook) bool {
		return ptr.Deref(hook.FailurePolicy, admissionv1.Fail) == admissionv1.Fail &&
			e.isUnanswered(ctx, hook.ClientConfig.Service)
	}
	// Each has a cause of its own, since all of them have to be deleted.
	if slices.ContainsFunc(hooks, refuses) {
		const dead = "nothing answers %s, so the API server refuses what it matches; " +
			"restore its server, or delete it if you are moving to Muster"
		e.foundFor(title, Problem, dead, title)
	} else {
		e.foundFor(title, Warning, "%s would remain after a move; delete it before you stop what answers it", title)
	}
}

// isUnanswered reports whether a Service is known to have no ready endpoint.
func (e *examination) isUnanswered(ctx context.Context, service *admissionv1.ServiceReference) bool {
	if service == nil {
		return false
	}
	ofService := metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service.Name}
	list, err := e.Typed.DiscoveryV1().EndpointSlices(service.Namespace).List(ctx, ofService)
	isReady := func(endpoint discoveryv1.Endpoint) bool { return ptr.Deref(endpoint.Conditions.Ready, true) }
	hasReady := func(slice discoveryv1.EndpointSlice) bool { return slices.ContainsFunc(slice.Endpoints, isReady) }
	return err == nil && !slices.ContainsFunc(list.Items, hasReady)
}
