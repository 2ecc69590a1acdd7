package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"muster.dev/muster/internal/client/doctor"
	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/client/spelling"
	"muster.dev/muster/internal/client/submit"
)

// checkCluster warns of the signs that an existing cluster, or a namespace in it, is not the one that was meant.
// What the user may not read is taken to be in order.
func (c *check) checkCluster(ctx context.Context) {
	if c.Local {
		return
	}
	if cause := doctor.NoLeader(ctx, c.Client); cause != "" {
		const remedy = "No job will start until it does. Check the context, or run 'muster doctor'."
		c.warn(manifest.Obstacle{Problem: "Muster's controller does not seem to run: " + cause, Remedy: remedy})
	}
	inInput := sets.New[string]()
	for _, item := range c.items {
		if item.Object.GetKind() == "Namespace" {
			inInput.Insert(item.Object.GetName())
		}
	}
	for _, item := range FirstInEachNamespace(c.Client, c.items) {
		name := item.Object.GetNamespace()
		if c.Namespace != "" && name != c.Namespace {
			problem := fmt.Sprintf("is %q, which overrides --namespace %s", name, c.Namespace)
			c.warn(item.Source.Obstacle("metadata.namespace", problem, "Remove the field, or leave out the flag."))
		}
		if !inInput.Has(name) && !c.Client.HasNamespace(ctx, name) {
			c.warnOfNewNamespace(ctx, item, sets.List(inInput))
		}
	}
}

// FirstInEachNamespace returns an item for each namespace that the items go into, in the order of the namespaces.
func FirstInEachNamespace(client *submit.Client, items []submit.Item) []submit.Item {
	items = slices.DeleteFunc(slices.Clone(items), func(i submit.Item) bool { return !client.Namespaced(i.Object) })
	byNamespace := func(a, b submit.Item) int { return cmp.Compare(a.Object.GetNamespace(), b.Object.GetNamespace()) }
	slices.SortStableFunc(items, byNamespace)
	return slices.CompactFunc(items, func(a, b submit.Item) bool { return byNamespace(a, b) == 0 })
}

func (c *check) warnOfNewNamespace(ctx context.Context, item submit.Item, known []string) {
	if stored, err := c.Client.Typed.CoreV1().Namespaces().List(ctx, metav1.ListOptions{}); err == nil {
		for _, namespace := range stored.Items {
			known = append(known, namespace.Name)
		}
	}
	name := item.Object.GetNamespace()
	problem := fmt.Sprintf("there is no namespace %q, so Muster will make it", name)
	remedy := spelling.DidYouMean(name, known) + "If it is meant to be new, add the Namespace to the input."
	c.warn(item.Source.Obstacle("", problem, remedy))
}
