package forecast

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	defaults "k8s.io/kubernetes/pkg/apis/core/v1"
	resourcedefaults "k8s.io/kubernetes/pkg/apis/resource/v1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/client/view"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/schedule/devices"
)

// settings are the resources, other than jobs, that files can change for a forecast.
var settings = append([]*plan.Resource{
	plan.Queues.Resource,
	plan.PriorityClasses.Resource,
	plan.Nodes.Resource,
	plan.HyperNodes.Resource,
	plan.Namespaces.Resource,
	plan.Quotas.Resource,
	plan.LimitRanges.Resource,
	plan.Claims.Resource,
}, devices.Resources...)

// overlay is the working state of Apply.
type overlay struct {
	*Cluster
	namespace string
	changed   view.Objects
	// latest has the objects that the cluster and the files have so far, for the resources of the files.
	latest map[*plan.Resource]map[plan.Key]plan.Object
	// named has the jobs of the files that have names.
	named map[plan.Ref]*newJob
	// leftOut has the kinds of the files that may well take room, and of which a forecast knows nothing.
	leftOut map[string]bool
}

// Apply returns the cluster with the objects of some files laid over it, the later over the earlier. It ignores those
// that do not bear on room. The namespace is for objects that name none.
func (c *Cluster) Apply(objects []manifest.Object, namespace string) (_ *Cluster, obstacles []manifest.Obstacle) {
	o := &overlay{Cluster: c.clone(), namespace: namespace, changed: view.Objects{}, named: map[plan.Ref]*newJob{}}
	o.latest = map[*plan.Resource]map[plan.Key]plan.Object{}
	o.leftOut = map[string]bool{}
	for _, obj := range objects {
		if err := o.add(obj.Unstructured); err != nil {
			obstacles = append(obstacles, obj.Obstacle("", err.Error(), "Correct it."))
		}
	}
	for resource, changed := range o.changed {
		o.put(resource, changed...)
	}
	o.replaceStoredJobs()
	if left := slices.Sorted(maps.Keys(o.leftOut)); len(left) > 0 {
		o.Notes = append(o.Notes, "the files' objects of these kinds are left out: "+strings.Join(left, ", "))
	}
	return o.Cluster, obstacles
}

func (o *overlay) add(obj *unstructured.Unstructured) error {
	obj = cmp.Or(jobs.FromCronJob(obj), obj)
	gvk := obj.GroupVersionKind()
	if kind := kinds.All.JobOf(gvk); kind != nil && (kind.Parent == nil || jobs.QueueOf(obj) != "") {
		return o.addJob(kind, obj)
	}
	for _, resource := range settings {
		if resource.GroupVersionKind == gvk {
			return o.addSetting(resource, obj)
		}
	}
	makesNoPods := gvk.Group == corev1.GroupName || gvk.Group == rbacv1.GroupName
	if kinds.All.IsExternal(gvk) {
		o.leftOut[gvk.Kind+" without a queue"] = true
	} else if !makesNoPods || gvk == plan.Pods.GroupVersionKind {
		o.leftOut[gvk.Kind] = true
	}
	return checkVersion(obj)
}

// checkVersion keeps a slip in an apiVersion from passing for an object of no concern.
func checkVersion(obj *unstructured.Unstructured) error {
	gvk := obj.GroupVersionKind()
	known := slices.Clone(settings)
	for _, definition := range kinds.All.Jobs() {
		known = append(known, definition.Resource)
	}
	for _, resource := range known {
		if resource.GroupVersionKind == gvk {
			return nil
		}
		if resource.Kind == gvk.Kind && (resource.Group == gvk.Group || gvk.Group == "") {
			return fmt.Errorf(
				"apiVersion: %s has no %s; %s has",
				obj.GetAPIVersion(),
				gvk.Kind,
				resource.GroupVersion(),
			)
		}
	}
	return nil
}

// decode refuses unknown fields, unless the object comes from a cluster, which may be newer than Muster.
func (o *overlay) decode(resource *plan.Resource, obj *unstructured.Unstructured) (plan.Object, error) {
	typed := resource.New()
	err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(obj.Object, typed, obj.GetUID() == "")
	typed.SetNamespace(cmp.Or(obj.GetNamespace(), o.namespace))
	if resource.ClusterScoped {
		typed.SetNamespace("")
	}
	typed.SetResourceVersion("1")
	typed.SetDeletionTimestamp(nil)
	return typed, err
}

// earlier returns the object that one of the files would replace, or nil.
func (o *overlay) earlier(resource *plan.Resource, key plan.Key) plan.Object {
	if o.latest[resource] == nil {
		o.latest[resource] = map[plan.Key]plan.Object{}
		for _, obj := range o.objects[resource] {
			o.latest[resource][plan.KeyOf(obj)] = obj
		}
	}
	return o.latest[resource][key]
}

func (o *overlay) addSetting(resource *plan.Resource, obj *unstructured.Unstructured) error {
	typed, err := o.decode(resource, obj)
	if err != nil {
		return err
	}
	key := plan.KeyOf(typed)
	earlier := o.earlier(resource, key)
	if resource == plan.Claims.Resource {
		o.comingClaims[key] = earlier == nil
		return nil
	}
	if err := complete(typed, earlier); err != nil {
		return err
	}
	o.changed[resource] = append(o.changed[resource], typed)
	o.latest[resource][key] = typed
	return nil
}

// complete adds what the API server and the stock controllers would. The earlier object may be nil.
func complete(obj, earlier plan.Object) error {
	switch obj := obj.(type) {
	case *scheduling.Queue:
		// No apply opens or closes a queue.
		obj.Status = scheduling.QueueStatus{}
		if earlier != nil {
			obj.Status = earlier.(*scheduling.Queue).Status
		}
	case *corev1.Node:
		return completeNode(obj, earlier)
	case *corev1.Namespace:
		metav1.SetMetaDataLabel(&obj.ObjectMeta, corev1.LabelMetadataName, obj.Name)
	case *corev1.ResourceQuota:
		obj.Status.Hard = obj.Spec.Hard
	case *corev1.LimitRange:
		defaults.SetObjectDefaults_LimitRange(obj)
	case *resourceapi.ResourceClaimTemplate:
		resourcedefaults.SetObjectDefaults_ResourceClaimTemplate(obj)
	case *resourceapi.ResourceClaim:
		resourcedefaults.SetObjectDefaults_ResourceClaim(obj)
		// No apply allocates a claim, or frees its devices.
		obj.Status = resourceapi.ResourceClaimStatus{}
		if earlier != nil {
			obj.Status = earlier.(*resourceapi.ResourceClaim).Status
		}
	}
	return nil
}
