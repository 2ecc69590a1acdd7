// Package install puts Muster on a cluster, and takes it off again.
package install

import (
	"cmp"
	"crypto/sha256"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/deploy"
	"muster.dev/muster/internal/kinds"
)

// The names in deploy/ that the commands rely on.
const (
	Namespace = "muster-system"
	// Name is that of the Deployment, its account, its roles and its Lease.
	Name = "muster-controller"
	// User is the controller's identity.
	User = "system:serviceaccount:" + Namespace + ":" + Name

	defaultsName = "muster-loadtest-defaults"
	defaultsKey  = "defaults.yaml"
	kindsFlag    = "--kinds="
)

// Settings are what differs between installations.
type Settings struct {
	Image string
	Kinds kinds.Names
	// Defaults is the text of the defaults file.
	Defaults string
	// Memory is what each replica requests. It is zero for the Deployment's own value.
	Memory resource.Quantity
	// HelmRelease is the release that made the installation, if Helm did.
	HelmRelease string
}

// Or fills in what is not set.
func (s Settings) Or(earlier Settings) Settings {
	s.Image = cmp.Or(s.Image, earlier.Image)
	s.Defaults = cmp.Or(s.Defaults, earlier.Defaults)
	if len(s.Kinds) == 0 {
		s.Kinds = earlier.Kinds
	}
	// The replicas are critical, so an upgrade that raised the request could preempt other pods.
	if s.Memory.IsZero() {
		s.Memory = earlier.Memory
	}
	return s
}

// Parse decodes documents of deploy/.
func Parse(documents [][]byte) (objects []*unstructured.Unstructured) {
	for _, document := range documents {
		obj := &unstructured.Unstructured{}
		utilruntime.Must(yaml.Unmarshal(document, obj))
		objects = append(objects, obj)
	}
	return objects
}

// Controller returns deploy.Controller with the settings in it.
func Controller(s Settings) []*unstructured.Unstructured {
	objects := Parse(deploy.Controller())
	for _, obj := range objects {
		switch {
		case obj.GetKind() == "Deployment":
			s.configure(obj)
		case obj.GetName() == defaultsName && s.Defaults != "":
			obj.Object["data"] = map[string]any{defaultsKey: s.Defaults}
		}
	}
	return objects
}

func (s Settings) configure(obj *unstructured.Unstructured) {
	var deployment appsv1.Deployment
	utilruntime.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &deployment))
	template := &deployment.Spec.Template
	container := &template.Spec.Containers[0]
	container.Image = s.Image
	if !s.Memory.IsZero() {
		container.Resources.Requests[corev1.ResourceMemory] = s.Memory
	}
	if len(s.Kinds) > 0 {
		container.Args = append(container.Args, kindsFlag+s.Kinds.String())
	}
	if s.Defaults != "" && s.Defaults != "{}" {
		// The controller reads the file once, so a change has to roll its pods.
		hash := fmt.Sprintf("%.8x", sha256.Sum256([]byte(s.Defaults)))
		template.Annotations = map[string]string{"muster.dev/defaults-hash": hash}
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(template)
	utilruntime.Must(err)
	utilruntime.Must(unstructured.SetNestedMap(obj.Object, fields, "spec", "template"))
}
