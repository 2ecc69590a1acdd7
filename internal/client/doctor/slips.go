package doctor

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/schedule/admission"
	"muster.dev/muster/internal/schedule/devices"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/queues"
)

// slips warns of what is valid in a queue, and most likely not what its author meant.
func (e *examination) slips(ctx context.Context, stored []*scheduling.Queue) {
	warn := func(clausesOf func(*scheduling.Queue) []string) {
		for _, q := range stored {
			for _, clause := range clausesOf(q) {
				e.foundInQueue(Warning, q.Name, clause)
			}
		}
	}
	warn(admission.UnknownAnnotations)
	warn(negativeAmounts)
	if offered, catalog, err := e.offered(ctx); err != nil {
		e.found(Warning, "cannot check the resources that queues list: %v", err)
	} else {
		warn(func(q *scheduling.Queue) []string { return absentResources(q, offered, catalog) })
	}
	if namespaces, err := e.Typed.CoreV1().Namespaces().List(ctx, metav1.ListOptions{}); err != nil {
		e.found(Warning, "cannot check the queues' %s: %v", queues.NamespacesAnnotation, err)
	} else {
		warn(func(q *scheduling.Queue) []string { return idleSelector(q, namespaces.Items) })
	}
}

// offered is what the nodes have, with their devices.
func (e *examination) offered(ctx context.Context) (fit.Amounts, *devices.Catalog, error) {
	nodes, err := restapi.List(ctx, e.API, plan.Nodes, metav1.NamespaceAll)
	if err != nil {
		return nil, nil, err
	}
	p, err := e.publishedDevices()
	if err != nil {
		return nil, nil, err
	}
	var prepared []*fit.Node
	for _, node := range nodes {
		prepared = append(prepared, fit.NewNode(node))
	}
	return fit.New(p, prepared).Capacity(), devices.NewCatalog(p), nil
}

// amount is one entry of a queue's capability, deserved or guarantee.
type amount struct {
	field string
	name  corev1.ResourceName
	list  corev1.ResourceList
}

// amountsOf leaves out the root's, which are ignored and have a warning of their own.
func amountsOf(q *scheduling.Queue) (amounts []amount) {
	if q.Name == queues.Root {
		return nil
	}
	add := func(field string, list corev1.ResourceList) {
		for _, name := range fit.AmountsOf(list).Names() {
			amounts = append(amounts, amount{field: field, name: name, list: list})
		}
	}
	add("spec.capability", q.Spec.Capability)
	add("spec.deserved", q.Spec.Deserved)
	add("spec.guarantee", q.Spec.Guarantee.Resource)
	return amounts
}

func negativeAmounts(q *scheduling.Queue) (clauses []string) {
	for _, a := range amountsOf(q) {
		if quantity := a.list[a.name]; quantity.Sign() < 0 {
			clauses = append(clauses, fmt.Sprintf("%s has a negative amount of %s, which counts as 0", a.field, a.name))
		}
	}
	return clauses
}

func absentResources(q *scheduling.Queue, offered fit.Amounts, catalog *devices.Catalog) (clauses []string) {
	for _, a := range amountsOf(q) {
		switch proper := catalog.CountedAs(a.name); {
		case proper != a.name:
			clauses = append(clauses, fmt.Sprintf("%s lists %s, whose devices count as %s", a.field, a.name, proper))
		case offered[a.name] == 0:
			const format = "%s lists %s, which no node has; check its spelling"
			clauses = append(clauses, fmt.Sprintf(format, a.field, a.name))
		}
	}
	return clauses
}

// idleSelector passes over a selector that does not parse, which is one of the queue's problems.
func idleSelector(q *scheduling.Queue, namespaces []corev1.Namespace) []string {
	text := q.Annotations[queues.NamespacesAnnotation]
	selector, err := labels.Parse(text)
	matches := func(namespace corev1.Namespace) bool { return selector.Matches(labels.Set(namespace.Labels)) }
	if err != nil || selector.Empty() || slices.ContainsFunc(namespaces, matches) {
		return nil
	}
	const format = "%s is %q, which matches the labels of no namespace; to name namespaces, write '%s in (a,b)'"
	return []string{fmt.Sprintf(format, queues.NamespacesAnnotation, text, corev1.LabelMetadataName)}
}
