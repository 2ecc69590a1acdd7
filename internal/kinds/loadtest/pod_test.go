package loadtest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
)

func parse(t *testing.T, manifest, defaults string) (*grpcv1.LoadTest, []*Component) {
	test := &grpcv1.LoadTest{}
	d, err := ParseDefaults([]byte(defaults))
	if err != nil {
		t.Fatal(err)
	}
	if err := yaml.UnmarshalStrict([]byte(manifest), test); err != nil {
		t.Fatal(err)
	}
	return test, Components(test, d)
}

func describe(pod *corev1.Pod) (lines []string) {
	lines = []string{
		fmt.Sprint(pod.Name, " ", pod.Spec.NodeSelector, " token=", pod.Spec.AutomountServiceAccountToken == nil),
	}
	for _, c := range append(pod.Spec.InitContainers, pod.Spec.Containers...) {
		words := append([]string{c.Name, c.Image}, append(c.Command, c.Args...)...)
		for _, v := range c.Env {
			words = append(words, v.Name+"="+strings.Replace(v.Value, workersDir, "D", 1))
		}
		for _, m := range c.VolumeMounts {
			words = append(words, m.MountPath+map[bool]string{true: ":ro"}[m.ReadOnly])
		}
		for _, p := range c.Ports {
			words = append(words, fmt.Sprint(p.Name, ":", p.ContainerPort))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func TestPodsFollowUpstreamsContract(t *testing.T) {
	const test = `{metadata: {name: t, annotations: {enablePrometheus: "TRUE"}}, spec: {
  timeoutSeconds: 9, results: {bigQueryTable: a.b}, driver: {name: d, pool: drivers},
  clients: [{name: c, language: java, metricsPort: 9464, clone: {repo: r}, build: {command: [make]},
    run: [{name: main}, {name: xds-server, image: xds}]}]}}`
	const defaults = `{cloneImage: git, readyImage: ready-image, driverImage: drive, killAfter: 1.5,
  componentNamespace: default, defaultPoolLabels: {client: for-clients},
  languages: [{language: java, buildImage: jdk, runImage: jre}]}`
	_, components := parse(t, test, defaults)
	const outputs = "METADATA_OUTPUT_FILE=D/metadata.json NODE_INFO_OUTPUT_FILE=D/node_info.json"
	want := []string{
		"t-client-c map[for-clients:true] token=false",
		"clone git CLONE_REPO=r /src/workspace",
		"build jdk make /src/workspace /root/.cache/bazel",
		"main jre KILL_AFTER=1.500000 POD_TIMEOUT=9 DRIVER_PORT=10000 " +
			"/src/workspace /root/.cache/bazel /bootstrap:ro driver:10000 metrics:9464",
		"xds-server xds KILL_AFTER=1.500000 POD_TIMEOUT=9 /bootstrap",
		"t-driver-d map[pool:drivers] token=true",
		"ready ready-image ready t " + outputs + " READY_OUTPUT_FILE=D/addresses READY_TIMEOUT=9s " +
			"/var/data/qps_workers",
		"main drive KILL_AFTER=1.500000 POD_TIMEOUT=9 QPS_WORKERS_FILE=D/addresses " +
			"SCENARIOS_FILE=/src/scenarios/scenarios.json " + outputs + " BQ_RESULT_TABLE=a.b ENABLE_PROMETHEUS=true " +
			"/src/workspace /root/.cache/bazel /var/data/qps_workers /src/scenarios:ro",
	}
	if diff := cmp.Diff(want, append(describe(components[0].Pod()), describe(components[1].Pod())...)); diff != "" {
		t.Error(diff)
	}
}

func TestLongNamesGiveDistinctValidPods(t *testing.T) {
	long := strings.Repeat("x", 253)
	const text = `{metadata: {name: LONG}, spec: {scenariosJSON: '{"scenarios": {"server_config": {}}}',
  servers: [{name: LONGa, language: go}, {name: LONGb, language: go}, {language: go}, {language: go}]}}`
	test, components := parse(t, strings.ReplaceAll(text, "LONG", long), "driverImage: drive")
	if fault := Validate(test, components); fault != nil {
		t.Fatal(fault)
	}
	a := components[0].Pod().Labels[grpcv1.ComponentLabel]
	b := components[1].Pod().Labels[grpcv1.ComponentLabel]
	if a == b || len(a) > 63 {
		t.Errorf("the labels are %q and %q", a, b)
	}
}

func TestOnlyTheServersPortChangesInTheScenario(t *testing.T) {
	const text = `{"scenarios": {"n": 9007199254740993, "server_config": {"port": 1}}}`
	got, err := scenarios(&grpcv1.LoadTest{Spec: grpcv1.Spec{ScenariosJSON: text}})
	if want := `{"scenarios":{"n":9007199254740993,"server_config":{"port":"10010"}}}`; got != want || err != nil {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}

func TestABadDefaultsFileNamesItsFault(t *testing.T) {
	for file, want := range map[string]string{
		"killAfter: -1":                    "killAfter is -1",
		"cloneImages: x":                   `unknown field "cloneImages"`,
		"languages: [{language: go}]":      "languages[0] needs",
		"defaultPoolLabels: {driver: a b}": "defaultPoolLabels.driver",
	} {
		if _, err := ParseDefaults([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", file, err, want)
		}
	}
}

func TestNothingIsAddedThatClashesWithAComponentsOwn(t *testing.T) {
	const test = `{metadata: {name: t}, spec: {servers: [{name: s, language: go, build: {}, run: [{name: build,
  ports: [{name: driver, containerPort: 10000}], volumeMounts: [{name: workspace, mountPath: /src/workspace}]}]}]}}`
	_, components := parse(t, test, "")
	spec := components[0].Pod().Spec
	main := spec.Containers[0]
	if spec.InitContainers[0].Name != "build-2" || len(main.Ports) != 1 || len(main.VolumeMounts) != 2 {
		t.Errorf("the pod has %+v and %+v", spec.InitContainers, main)
	}
}
