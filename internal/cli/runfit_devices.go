package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/runtime"
	resourcedefaults "k8s.io/kubernetes/pkg/apis/resource/v1"

	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/client/view"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/local/node"
	"muster.dev/muster/internal/schedule/devices"
	"muster.dev/muster/internal/schedule/fit"
)

// deviceFitter lets the fitting of nodes count devices like any resource, and then turns those counts into slices.
type deviceFitter struct {
	catalog *devices.Catalog
	// published is, for each node that was there before, the devices that the input gives it.
	published []devices.Counts
	// classOf has the class that counts under each resource.
	classOf map[corev1.ResourceName]string
	// shared has the claims that have been given devices.
	shared map[plan.Key]bool
	*addedDevices
}

// newDeviceFitter adds the devices of the input to the resources of the nodes, until equip is called.
func newDeviceFitter(ctx context.Context, items []submit.Item, nodes []node.Shape) (*deviceFitter, error) {
	seen, err := view.Of(ctx, devices.Watches(nil), deviceObjectsAmong(items))
	if err != nil {
		return nil, err
	}
	f := &deviceFitter{catalog: devices.NewCatalog(seen), addedDevices: &addedDevices{items: items}}
	f.classOf = map[corev1.ResourceName]string{}
	f.shared = map[plan.Key]bool{}
	for _, class := range plan.DeviceClasses.All(seen) {
		f.classOf[f.catalog.ResourceOf(class.Name)] = class.Name
	}
	var stocks []*devices.Stock
	for _, shape := range nodes {
		stocks = append(stocks, f.catalog.StockOf(shape.Object()))
	}
	f.published, _ = f.catalog.Offers(stocks)
	for i, counts := range f.published {
		maps.Copy(nodes[i].Resources, fit.Amounts(counts).List())
	}
	return f, nil
}

func deviceObjectsAmong(items []submit.Item) view.Objects {
	objects := view.Objects{}
	for i, item := range items {
		for _, resource := range devices.Resources {
			if item.Object.GroupVersionKind() == resource.GroupVersionKind {
				obj := decodeWithDefaults(resource, item)
				obj.SetResourceVersion(fmt.Sprint(i + 1))
				objects[resource] = append(objects[resource], obj)
			}
		}
	}
	return objects
}

func decodeWithDefaults(resource *plan.Resource, item submit.Item) plan.Object {
	obj := resource.New()
	// The preflight has refused one that does not decode.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object.Object, obj)
	if resource.ClusterScoped {
		obj.SetNamespace("")
	}
	switch obj := obj.(type) {
	case *resourceapi.ResourceClaim:
		resourcedefaults.SetObjectDefaults_ResourceClaim(obj)
	case *resourceapi.ResourceClaimTemplate:
		resourcedefaults.SetObjectDefaults_ResourceClaimTemplate(obj)
	}
	return obj
}

// asResources returns copies of the sets in which a container requests the devices of each plain request.
func (f *deviceFitter) asResources(namespace string, sets []workload.PodSet) []workload.PodSet {
	sets = slices.Clone(sets)
	for i, set := range sets {
		pod := node.Defaulted(&corev1.Pod{Spec: set.Template.Spec})
		pod.Namespace = namespace
		wants := f.catalog.WantsOf(pod, fit.NeedsOf(pod))
		if wants == nil {
			continue
		}
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			dropImplicit(container.Resources.Requests)
			dropImplicit(container.Resources.Limits)
		}
		counted := corev1.ResourceRequirements{Requests: f.count(wants.PlainRequests()).List()}
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Resources: counted})
		sets[i].Template.Spec = pod.Spec
	}
	return sets
}

func dropImplicit(list corev1.ResourceList) {
	for name := range list {
		if devices.IsImplicit(name) {
			delete(list, name)
		}
	}
}

// count returns what one pod takes of its node. A shared claim gets devices that all nodes reach, unless the input
// has some of that class.
func (f *deviceFitter) count(requests []devices.PlainRequest) fit.Amounts {
	own := fit.Amounts{}
	served := maps.Clone(f.shared)
	for _, r := range requests {
		name := f.catalog.ResourceOf(r.Class)
		f.classOf[name] = r.Class
		inInput := slices.ContainsFunc(f.published, func(counts devices.Counts) bool { return counts[name] > 0 })
		if r.Shared.Name == "" {
			own[name] += r.Count
		} else if !served[r.Shared] && !inInput {
			f.shared[r.Shared] = true
			f.add(r.Class, r.Count, "")
		}
	}
	return own
}

// equip takes the devices out of the resources of the nodes again, and publishes those of the added ones.
func (f *deviceFitter) equip(nodes []node.Shape, base node.Shape) {
	for i, counts := range f.published {
		for name := range counts {
			delete(nodes[i].Resources, name)
		}
	}
	for _, shape := range nodes[len(f.published):] {
		for _, name := range slices.Sorted(maps.Keys(f.classOf)) {
			count, needed := shape.Resources[name]
			if _, ofPlugin := base.Resources[name]; needed && !ofPlugin {
				delete(shape.Resources, name)
				f.add(f.classOf[name], count.Value(), shape.Name)
			}
		}
	}
}

// describe returns "" if nothing was added.
func (f *deviceFitter) describe() string {
	var clauses []string
	for _, class := range f.classes {
		clauses = append(clauses, fmt.Sprintf("%d of the class %s", f.counts[class], class))
	}
	return strings.Join(clauses, ", ")
}
