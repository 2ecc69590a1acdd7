// Package gating finds out whether a cluster has the admission policy that gives Muster the pods which ask for Volcano.
package gating

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/core/tracking"
)

// Policy is the name of the policy in deploy/podgroups, and of its binding.
const Policy = "muster-podgroups"

// State is how a cluster has the policy.
type State int

// The states of the policy.
const (
	Installed State = iota
	Missing
	// Unsupported means that the cluster has no MutatingAdmissionPolicy.
	Unsupported
)

// Lack says what the cluster lacks and what would help, or returns "".
func (s State) Lack() string {
	const consequence = ", so the pods that operators make with schedulerName: volcano stay Pending; "
	switch s {
	case Missing:
		return "the admission policy " + Policy + " is not installed" + consequence +
			"run 'muster install', with podgroups among the kinds"
	case Unsupported:
		return "this cluster has no MutatingAdmissionPolicy" + consequence +
			"it is on by default from Kubernetes 1.36"
	default:
		return ""
	}
}

// Check looks for the policy and its binding. Any user can find that they are Unsupported. Telling the other states
// apart needs the right to read them.
func Check(ctx context.Context, client *submit.Client) (State, error) {
	for _, kind := range []string{"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"} {
		mapping, err := client.Mapper.RESTMapping(schema.GroupKind{Group: admissionv1.GroupName, Kind: kind})
		if meta.IsNoMatchError(err) {
			return Unsupported, nil
		}
		if err == nil {
			_, err = client.Dynamic.Resource(mapping.Resource).Get(ctx, Policy, metav1.GetOptions{})
		}
		if apierrors.IsNotFound(err) {
			return Missing, nil
		}
		if err != nil {
			return Missing, err
		}
	}
	return Installed, nil
}

// UnboundPods lists the pods of all namespaces that have no node.
func UnboundPods(ctx context.Context, client *submit.Client) (pods []*corev1.Pod, err error) {
	unbound := metav1.ListOptions{FieldSelector: "spec.nodeName="}
	list, err := client.Typed.CoreV1().Pods(metav1.NamespaceAll).List(ctx, unbound)
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		pods = append(pods, &list.Items[i])
	}
	return pods, nil
}

// Unheeded reports whether a pod is stranded, and has not even been found unschedulable, as a live Volcano would.
func Unheeded(pod *corev1.Pod) bool {
	return tracking.Stranded(pod) && tracking.Condition(pod, corev1.PodScheduled).Status == ""
}
