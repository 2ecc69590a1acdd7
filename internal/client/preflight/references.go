package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/local/profile"
)

// reference is an object, or a key in it, without which a pod cannot start.
type reference struct {
	field, kind, name, key string
	// apiVersion is empty for a kind that a pod refers to.
	apiVersion string
}

type references []reference

func (r *references) require(field, kind, name, key string, optional *bool) {
	if name != "" && !ptr.Deref(optional, false) {
		*r = append(*r, reference{field: field, kind: kind, name: name, key: key})
	}
}

// admissionReferences are those without which a pod is not even created or scheduled.
func admissionReferences(set workload.PodSet) (refs references) {
	spec := set.Template.Spec
	field := set.Field + "spec."
	if spec.ServiceAccountName != "default" {
		refs.require(field+"serviceAccountName", "ServiceAccount", spec.ServiceAccountName, "", nil)
	}
	refs.require(field+"priorityClassName", "PriorityClass", spec.PriorityClassName, "", nil)
	refs.require(field+"runtimeClassName", "RuntimeClass", ptr.Deref(spec.RuntimeClassName, ""), "", nil)
	for i, volume := range spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			refs.require(fmt.Sprintf("%svolumes[%d]", field, i), "PersistentVolumeClaim", claim.ClaimName, "", nil)
		}
	}
	for i, claim := range spec.ResourceClaims {
		at := fmt.Sprintf("%sresourceClaims[%d]", field, i)
		refs.require(at, "ResourceClaim", ptr.Deref(claim.ResourceClaimName, ""), "", nil)
		refs.require(at, "ResourceClaimTemplate", ptr.Deref(claim.ResourceClaimTemplateName, ""), "", nil)
	}
	return refs
}

// dataReferences are the ConfigMaps and Secrets without which a container cannot start.
func dataReferences(set workload.PodSet) (refs references) {
	for i, volume := range set.Template.Spec.Volumes {
		field := fmt.Sprintf("%sspec.volumes[%d]", set.Field, i)
		for _, source := range ptr.Deref(profile.Projection(volume), corev1.ProjectedVolumeSource{}).Sources {
			if ref := source.ConfigMap; ref != nil && ref.Name != set.Made {
				refs.require(field, "ConfigMap", ref.Name, "", ref.Optional)
			}
			if ref := source.Secret; ref != nil {
				refs.require(field, "Secret", ref.Name, "", ref.Optional)
			}
		}
	}
	for field, container := range set.Containers() {
		for i, source := range container.EnvFrom {
			refs.requireSource(fmt.Sprintf("%s.envFrom[%d]", field, i), source)
		}
		for i, variable := range container.Env {
			refs.requireKey(fmt.Sprintf("%s.env[%d]", field, i), ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{}))
		}
	}
	return refs
}

func (r *references) requireSource(field string, source corev1.EnvFromSource) {
	if ref := source.ConfigMapRef; ref != nil {
		r.require(field, "ConfigMap", ref.Name, "", ref.Optional)
	}
	if ref := source.SecretRef; ref != nil {
		r.require(field, "Secret", ref.Name, "", ref.Optional)
	}
}

func (r *references) requireKey(field string, source corev1.EnvVarSource) {
	if ref := source.ConfigMapKeyRef; ref != nil {
		r.require(field, "ConfigMap", ref.Name, ref.Key, ref.Optional)
	}
	if ref := source.SecretKeyRef; ref != nil {
		r.require(field, "Secret", ref.Name, ref.Key, ref.Optional)
	}
}

func (c *check) checkReferences(ctx context.Context, item submit.Item, set workload.PodSet) error {
	refs := admissionReferences(set)
	if c.Simulation == nil {
		refs = append(refs, dataReferences(set)...)
	}
	for _, ref := range refs {
		found, err := c.find(ctx, item.Object.GetNamespace(), ref)
		if apierrors.IsForbidden(err) {
			// A user may well run pods with Secrets that they cannot read.
			continue
		}
		switch {
		case apierrors.IsNotFound(err):
			problem := fmt.Sprintf("there is no %s %q", ref.kind, ref.name)
			c.refuse(item.Obstacle(ref.field, problem, fmt.Sprintf("Add the %s to the input.", ref.kind)))
		case err != nil:
			return err
		case ref.key != "" && !hasKey(found, ref.key):
			problem := fmt.Sprintf("the %s %q has no key %q", ref.kind, ref.name, ref.key)
			c.refuse(item.Obstacle(ref.field, problem, "Add the key, or mark the reference as optional."))
		}
	}
	return nil
}

// apiVersions has those of the kinds that a pod can refer to outside the core group.
var apiVersions = map[string]string{
	"PriorityClass":         "scheduling.k8s.io/v1",
	"RuntimeClass":          "node.k8s.io/v1",
	"ResourceClaim":         "resource.k8s.io/v1",
	"ResourceClaimTemplate": "resource.k8s.io/v1",
}

// find looks in the input first, since that is what the cluster will have.
func (c *check) find(ctx context.Context, namespace string, ref reference) (*unstructured.Unstructured, error) {
	for _, item := range slices.Backward(c.items) {
		obj := item.Object
		named := obj.GetKind() == ref.kind && obj.GetName() == ref.name
		if named && (obj.GetNamespace() == namespace || !c.Client.Namespaced(obj)) {
			return obj, nil
		}
	}
	wanted := &unstructured.Unstructured{}
	wanted.SetAPIVersion(cmp.Or(ref.apiVersion, apiVersions[ref.kind], "v1"))
	wanted.SetKind(ref.kind)
	wanted.SetNamespace(namespace)
	resource, err := c.Client.Resource(wanted)
	if err != nil {
		return nil, err
	}
	if ref.name == "kube-root-ca.crt" || !validName(ref.name) || !validName(namespace) {
		// Every namespace gets kube-root-ca.crt in a moment, and the dry run reports bad names.
		wanted.Object["data"] = map[string]any{ref.key: ""}
		return wanted, nil
	}
	return resource.Get(ctx, ref.name, metav1.GetOptions{})
}

func validName(name string) bool { return len(rest.IsValidPathSegmentName(name)) == 0 }

func hasKey(obj *unstructured.Unstructured, key string) bool {
	for _, section := range []string{"data", "stringData"} {
		if _, found, _ := unstructured.NestedFieldNoCopy(obj.Object, section, key); found {
			return true
		}
	}
	return false
}
