//go:build release

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/deploy"
	"muster.dev/muster/internal/client/install"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/loadtest"
)

const (
	chart = "../../deploy/chart"
	// testImageValues gives testImage.
	testImageValues = " --set image.repository=example.com/muster-controller,image.tag=test"
	helmTemplate    = "helm template muster " + chart + " --namespace muster-system --values -"
	withPolicies    = " --api-versions admissionregistration.k8s.io/v1/MutatingAdmissionPolicy"
)

func render(t *testing.T, values, flags string) objects {
	t.Helper()
	return printedObjects(t, values, strings.Fields(helmTemplate+testImageValues+flags)...)
}

// manifestsAsChart returns what manifests prints, with the two differences that Helm needs.
func manifestsAsChart(t *testing.T, flags string) objects {
	printed := printedObjects(t, "", strings.Fields("muster manifests --image "+testImage+" "+flags)...)
	delete(printed, "Namespace/muster-system")
	for name, fields := range printed {
		if strings.HasPrefix(name, "CustomResourceDefinition/") {
			path := []string{"metadata", "annotations", "helm.sh/resource-policy"}
			check(t, unstructured.SetNestedField(fields, "keep", path...))
		}
	}
	return printed
}

// everyDefault sets each key of the defaults file, so that the chart's schema must know them all.
func everyDefault(t *testing.T) string {
	defaults := loadtest.WithoutImages
	defaults.ReadyImage = "none"
	defaults.KillAfter = new(1.5)
	defaults.DefaultPoolLabels = loadtest.PoolLabels{Client: "a", Driver: "b", Server: "c"}
	defaults.ComponentNamespace = "default"
	for field, value := range reflect.ValueOf(defaults).Fields() {
		if value.IsZero() {
			t.Errorf("set %s here, and add it to values.schema.json", field.Name)
		}
	}
	return strings.TrimSpace(string(must(yaml.Marshal(defaults))(t)))
}

func TestChartGivesWhatManifestsPrints(t *testing.T) {
	t.Parallel()
	defaults := everyDefault(t)
	defaultsFile := filepath.Join(t.TempDir(), "defaults.yaml")
	check(t, os.WriteFile(defaultsFile, []byte(defaults), 0o600))
	var crds []string
	for _, crd := range install.Parse(deploy.CRDs()) {
		crds = append(crds, crd.GetName())
	}
	allKinds := kinds.All.Names().String()
	for name, c := range map[string]struct{ values, helm, manifests string }{
		"defaults": {},
		"keys that are left empty": {values: `{imagePullSecrets: , kinds: , loadTestDefaults: , extraArgs: ,
			resources: , nodeSelector: , tolerations: , affinity: , podLabels: , podAnnotations: , crds: {skip: }}`},
		"a cluster with policies": {helm: withPolicies, manifests: "--handover --podgroups"},
		"policies forced on": {
			values: "policies: {handover: true, podGroups: true}", manifests: "--handover --podgroups",
		},
		"policies forced off": {values: "policies: {handover: false, podGroups: false}", helm: withPolicies},
		"some kinds":          {values: "kinds: [jobs]", helm: withPolicies, manifests: "--handover --kinds jobs"},
		"all kinds": {
			values: "kinds: [" + allKinds + "]", helm: withPolicies, manifests: "--handover --kinds " + allKinds,
		},
		"no CRDs": {values: "crds: {enabled: false}", helm: withPolicies, manifests: "--handover --skip-crds"},
		"each CRD skipped": {
			values: "crds: {skip: [" + strings.Join(crds, ", ") + "]}", helm: withPolicies,
			manifests: "--handover --skip-crds",
		},
		"defaults of LoadTests": {
			values:    "loadTestDefaults: " + string(must(yaml.YAMLToJSON([]byte(defaults)))(t)),
			manifests: "--defaults-file " + defaultsFile,
		},
		"less memory":      {values: "resources: {requests: {memory: 256Mi}}", manifests: "--memory 256Mi"},
		"a ServiceMonitor": {values: "monitoring: {serviceMonitor: {enabled: true}}", manifests: "--service-monitor"},
	} {
		if diff := cmp.Diff(manifestsAsChart(t, c.manifests), render(t, c.values, c.helm)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

// lookUp follows a path of keys, and takes the first item of each list on the way.
func lookUp(value any, path string) any {
	for key := range strings.SplitSeq(path, " ") {
		if list, is := value.([]any); is {
			value = list[0]
		}
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	return value
}

func TestChartValuesReachTheirFields(t *testing.T) {
	t.Parallel()
	rendered := render(t, string(must(os.ReadFile("testdata/install/values.yaml"))(t)), "")
	const (
		pod       = "Deployment/muster-controller spec template spec "
		container = pod + "containers "
	)
	alerts := must(os.ReadFile("../../deploy/monitoring/alerts.yaml"))(t)
	for path, text := range map[string]string{
		"Deployment/muster-controller spec replicas": "3",
		"Deployment/muster-controller spec template metadata": `{annotations: {note: "a: {{ b }}"},
			labels: {app.kubernetes.io/name: muster-controller, team: batch}}`,
		pod + "imagePullSecrets":      "[{name: login}]",
		pod + "nodeSelector":          "{kubernetes.io/os: linux, pool: workers}",
		pod + "tolerations":           "[{key: system, operator: Exists}]",
		pod + "affinity nodeAffinity": "{preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}]}",
		pod + "priorityClassName":     "system-node-critical",
		container + "image":           "example.com/muster-controller@sha256:" + strings.Repeat("ab", 32),
		container + "imagePullPolicy": "Always",
		container + "resources":       "{requests: {cpu: 2, memory: 3Gi}, limits: {memory: 4Gi}}",
		container + "args": `[--metrics-bind-address=:8080, --health-probe-bind-address=:8081,
			--defaults-file=/etc/muster/defaults.yaml, -v=1]`,
		"ResourceQuota/muster-critical-pods spec scopeSelector matchExpressions values": "[system-node-critical]",

		"ServiceMonitor/muster-metrics metadata labels":   "{release: a}",
		"ServiceMonitor/muster-metrics spec endpoints":    "[{port: metrics, interval: 15s}]",
		"PrometheusRule/muster metadata labels":           "{release: b}",
		"PrometheusRule/muster spec":                      string(alerts),
		"ConfigMap/muster-dashboard metadata labels":      `{grafana_dashboard: "1", release: c}`,
		"ConfigMap/muster-dashboard metadata annotations": "{grafana_folder: Batch}",
	} {
		var want any
		check(t, yaml.Unmarshal([]byte(text), &want))
		name, path, _ := strings.Cut(path, " ")
		got := must(yaml.Marshal(lookUp(rendered[name], path)))(t)
		if diff := cmp.Diff(string(must(yaml.Marshal(want))(t)), string(got)); diff != "" {
			t.Errorf("%s %s:\n%s", name, path, diff)
		}
	}
	dashboard := string(must(os.ReadFile("../../deploy/monitoring/dashboard.json"))(t))
	if diff := cmp.Diff(
		any(dashboard),
		lookUp(rendered["ConfigMap/muster-dashboard"], "data muster.json"),
	); diff != "" {
		t.Error(diff)
	}

	plain := render(t, `priorityClassName: ""`, "")
	class := lookUp(plain["Deployment/muster-controller"], "spec template spec priorityClassName")
	if quota := plain["ResourceQuota/muster-critical-pods"]; class != nil || quota != nil {
		t.Errorf("without a priority class, the pods have %v and the quota is %v", class, quota)
	}
}

func TestChartRefusesBadValues(t *testing.T) {
	t.Parallel()
	const image = " --set image.repository=example.com/muster-controller"
	for flags, want := range map[string]string{
		"":                                                    "set image.repository",
		image + ":v1":                                         "/image/repository",
		image + " --namespace default":                        "pass --namespace muster-system",
		image + " --set replica=1":                            "'replica' not allowed",
		image + " --set kinds={job}":                          "/kinds/0.*'jobs'",
		image + " --set resources.request.cpu=1":              "'request' not allowed",
		image + " --set crds.skip={jobs}":                     "/crds/skip/0",
		image + " --set policies.handover=yes":                "/policies/handover",
		image + " --set monitoring.alerts.enable=true":        "'enable' not allowed",
		image + " --set loadTestDefaults.driverimage=a":       "'driverimage' not allowed",
		image + " --set kinds={jobs},policies.podGroups=true": "add podgroups to kinds",
	} {
		words := strings.Fields(helmTemplate + flags)
		output, err := exec.CommandContext(t.Context(), words[0], words[1:]...).CombinedOutput()
		if err == nil {
			t.Errorf("%s is accepted", flags)
		} else if err := matchAll(string(output), []string{want}); err != nil {
			t.Errorf("%s: %v", flags, err)
		}
	}
}
