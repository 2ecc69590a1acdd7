// Package deploy has what Muster needs on a cluster. Its folders are kustomizations too, except local.
package deploy

import (
	"bytes"
	"embed"
	"path"

	"sigs.k8s.io/yaml"
)

//go:generate go run ./generate
//go:generate go run ./generate/rights -o controller/roles.yaml

//go:embed crds controller handover local podgroups servicemonitor
var files embed.FS

// CRDs returns each CustomResourceDefinition as a YAML document.
func CRDs() [][]byte { return documents("crds") }

// Controller returns the controller, its rights and those of users, in the order of installation.
func Controller() [][]byte { return documents("controller") }

// Handover returns the policy that gives Muster the new Jobs of labelled namespaces, and its binding.
func Handover() [][]byte { return documents("handover") }

// PodGroups returns the policy that gives Muster the pods which ask for Volcano's scheduler, and its binding.
func PodGroups() [][]byte { return documents("podgroups") }

// ServiceMonitor returns what has the Prometheus Operator scrape the controller.
func ServiceMonitor() [][]byte { return documents("servicemonitor") }

// JobSetCRD returns the CRD of JobSet's own controller, which only a local cluster gets from Muster.
func JobSetCRD() []byte {
	// Reading what is embedded cannot fail.
	data, _ := files.ReadFile("local/jobsets.jobset.x-k8s.io.yaml")
	return data
}

// documents follows the folder's kustomization. Reading what is embedded cannot fail.
func documents(dir string) (all [][]byte) {
	var kustomization struct{ Resources []string }
	data, _ := files.ReadFile(path.Join(dir, "kustomization.yaml"))
	_ = yaml.Unmarshal(data, &kustomization)
	for _, name := range kustomization.Resources {
		data, _ = files.ReadFile(path.Join(dir, name))
		all = append(all, bytes.Split(data, []byte("\n---\n"))...)
	}
	return all
}
