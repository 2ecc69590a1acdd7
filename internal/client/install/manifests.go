// Package install puts Muster on a cluster, and takes it off again.
package install

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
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

	defaultsName, defaultsKey = "muster-loadtest-defaults", "defaults.yaml"
	kindsFlag                 = "--kinds="
)

// Settings are what differs between installations.
type Settings struct {
	Image string
	Kinds kinds.Names
	// LoadTestDefaults is the text of the defaults file.
	LoadTestDefaults string
}

// Or fills in what is not set.
func (s Settings) Or(earlier Settings) Settings {
	if len(s.Kinds) == 0 {
		s.Kinds = earlier.Kinds
	}
	return Settings{
		Image:            cmp.Or(s.Image, earlier.Image),
		Kinds:            s.Kinds,
		LoadTestDefaults: cmp.Or(s.LoadTestDefaults, earlier.LoadTestDefaults),
	}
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
		case obj.GetName() == defaultsName && s.LoadTestDefaults != "":
			obj.Object["data"] = map[string]any{defaultsKey: s.LoadTestDefaults}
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
	if len(s.Kinds) > 0 {
		container.Args = append(container.Args, kindsFlag+s.Kinds.String())
	}
	if !slices.Contains([]string{"", "{}"}, s.LoadTestDefaults) {
		// The controller reads the file once, so a change has to roll its pods.
		template.Annotations = map[string]string{
			"muster.dev/defaults-hash": fmt.Sprintf("%.8x", sha256.Sum256([]byte(s.LoadTestDefaults))),
		}
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(template)
	utilruntime.Must(err)
	utilruntime.Must(unstructured.SetNestedMap(obj.Object, fields, "spec", "template"))
}
