//go:build slow || release

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/internal/core/plan"
)

// These are resources of the Prometheus Operator.
var (
	monitoringV1    = schema.GroupVersion{Group: "monitoring.coreos.com", Version: "v1"}
	serviceMonitors = &plan.Resource{
		GroupVersionKind: monitoringV1.WithKind("ServiceMonitor"),
		Plural:           "servicemonitors",
	}
	prometheusRules = &plan.Resource{
		GroupVersionKind: monitoringV1.WithKind("PrometheusRule"),
		Plural:           "prometheusrules",
	}
)

// looseCRD stands for another project's CRD, which lets in what Muster's would refuse.
func looseCRD(r *plan.Resource) string {
	scope := map[bool]string{false: "Namespaced", true: "Cluster"}[r.ClusterScoped]
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %s}
spec:
  group: %s
  scope: %s
  names: {kind: %s, plural: %s}
  versions:
    - name: %s
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`, r.GroupResource(), r.Group, scope, r.Kind, r.Plural, r.Version)
}

// likeGKE returns the flag with which an API server limits the critical priority classes.
func likeGKE(t *testing.T) string {
	return "--admission-control-config-file=" + must(filepath.Abs("testdata/install/gke-admission.yaml"))(t)
}

// objects are the fields of objects, each under "Kind/name".
type objects map[string]map[string]any

// printedObjects runs a command that prints YAML documents.
func printedObjects(t *testing.T, input string, command ...string) objects {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Stdin = strings.NewReader(input)
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, &complaints)
	}
	byName := objects{}
	for document := range strings.SplitSeq(strings.TrimPrefix(string(output), "---\n"), "\n---\n") {
		var obj unstructured.Unstructured
		check(t, yaml.Unmarshal([]byte(document), &obj))
		byName[obj.GetKind()+"/"+obj.GetName()] = obj.Object
	}
	return byName
}
