package forecast

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/client/view"
	"muster.dev/muster/internal/core/plan"
)

var noon = time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC)

const twoNodes = `
{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {cpu: 2}}}
{apiVersion: v1, kind: Node, metadata: {name: n2}, status: {allocatable: {cpu: 2}}}
`

const twoGPUs = `
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu},
  spec: {extendedResourceName: example.com/gpu}}
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: n2}, spec: {driver: gpu.example.com,
  nodeName: n2, pool: {name: n2, resourceSliceCount: 1}, devices: [{name: g0}, {name: g1}]}}
{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: one},
  spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}}
`

func claimFrom(template string) string {
	return "resourceClaims: [{name: gpu, resourceClaimTemplateName: " + template + "}]"
}

const oneCPU = `{spec: {restartPolicy: Never, containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}`

func vcjob(name string, pods int, spec string) string {
	const text = "{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: %s}, " +
		"spec: {tasks: [{name: w, replicas: %d, template: %s}], %s}}\n"
	return fmt.Sprintf(text, name, pods, oneCPU, spec)
}

func job(metadata, spec string) string {
	return fmt.Sprintf(
		"{apiVersion: batch/v1, kind: Job, metadata: {%s}, spec: {template: %s, %s}}\n",
		metadata,
		oneCPU,
		spec,
	)
}

func withPodSpec(job, field string) string {
	return strings.Replace(job, "restartPolicy", field+", restartPolicy", 1)
}

const gpuNode = `
{apiVersion: v1, kind: Node, metadata: {name: g}, status: {allocatable: {cpu: 4, nvidia.com/gpu: 2}}}
`

const ruledOut = "; 2 nodes are ruled out by its node selector or affinity"

// onGPUNode gives each pod of a job some GPUs, and keeps it off the other nodes.
func onGPUNode(job string, gpus int) string {
	job = strings.Replace(job, "requests:", fmt.Sprintf("limits: {nvidia.com/gpu: %d}, requests:", gpus), 1)
	return withPodSpec(job, "nodeSelector: {kubernetes.io/hostname: g}")
}

// clusterOf takes an object on each line.
func clusterOf(t testing.TB, lines string, pods ...plan.Object) *Cluster {
	text := strings.ReplaceAll("\n"+lines, "\n{", "\n---\n{")
	objects, unread, err := manifest.Read([]string{"-"}, false, strings.NewReader(text))
	c, refused := Of(view.Objects{plan.Pods.Resource: pods}).Apply(objects, "default")
	if err != nil || len(unread)+len(refused) > 0 {
		t.Fatal(err, unread, refused)
	}
	return c
}

func TestEachOutcomeIsToldInWords(t *testing.T) {
	for name, test := range map[string]struct {
		files string
		want  []string
	}{
		"estimates give times, and a short job passes": {
			files: vcjob("a", 3, "runningEstimate: 3h") + vcjob("b", 4, "runningEstimate: 1h") +
				vcjob("c", 1, "runningEstimate: 5h") + vcjob("d", 1, "runningEstimate: 10m"),
			want: []string{
				"vcjob/a Starts: starts now; ends in about 3h",
				"vcjob/d Starts: starts now; ends in about 10m",
				"vcjob/b Waits: starts in about 3h, after vcjob/a, vcjob/d; ends in about 4h",
				"vcjob/c Waits: starts in about 4h, after vcjob/b, vcjob/a; ends in about 9h",
			},
		},
		"no duration is invented": {
			files: vcjob("a", 3, "") + vcjob("b", 4, "runningEstimate: 1h"),
			want: []string{
				"vcjob/a Starts: starts now; has no estimate, so its end is unknown",
				"vcjob/b Waits: waits for vcjob/a, whose end is unknown; needs 4 cpu; 1 are free",
			},
		},
		"a job without GPUs is not in the way of one that lacks only those": {
			files: gpuNode + onGPUNode(vcjob("a", 1, ""), 0) + onGPUNode(vcjob("b", 1, ""), 2) +
				onGPUNode(vcjob("c", 1, ""), 1),
			want: []string{
				"vcjob/a Starts: starts now; has no estimate, so its end is unknown",
				"vcjob/b Starts: starts now; has no estimate, so its end is unknown",
				"vcjob/c Waits: waits for vcjob/b, whose end is unknown; needs 1 nvidia.com/gpu; 0 are free" + ruledOut,
			},
		},
		"nor is one that ends before the GPUs come free": {
			files: gpuNode + onGPUNode(vcjob("a", 1, "runningEstimate: 3h"), 0) +
				onGPUNode(vcjob("b", 1, "runningEstimate: 4h"), 2) + onGPUNode(vcjob("c", 1, "runningEstimate: 1h"), 1),
			want: []string{
				"vcjob/a Starts: starts now; ends in about 3h",
				"vcjob/b Starts: starts now; ends in about 4h",
				"vcjob/c Waits: starts in about 4h, after vcjob/b; ends in about 5h",
			},
		},
		"a job without GPUs is in the way if it has the CPUs beside them": {
			files: gpuNode + onGPUNode(vcjob("a", 3, ""), 0) + onGPUNode(vcjob("b", 1, ""), 1) +
				onGPUNode(vcjob("c", 2, ""), 1),
			want: []string{
				"vcjob/a Starts: starts now; has no estimate, so its end is unknown",
				"vcjob/b Starts: starts now; has no estimate, so its end is unknown",
				"vcjob/c Waits: waits for vcjob/a, vcjob/b, whose ends are unknown; needs 2 cpu; 0 are free; " +
					"needs 2 nvidia.com/gpu; 1 are free" + ruledOut,
			},
		},
		"a deadline is a duration, and counts while its job waits": {
			files: job("name: a, labels: {muster.dev/queue: default}", "parallelism: 4, activeDeadlineSeconds: 600") +
				job("name: b, labels: {muster.dev/queue: default}", "activeDeadlineSeconds: 300"),
			want: []string{
				"job/a Starts: starts now; ends by its deadline in about 10m",
				"job/b Waits: needs 1 cpu; 0 are free; " +
					"its deadline passes in about 5m, which fails it unless it has had room",
			},
		},
		"a job that is no gang takes room": {
			files: job("name: a", "parallelism: 4, activeDeadlineSeconds: 600") + vcjob("b", 1, "runningEstimate: 5m"),
			want: []string{
				"job/a Starts: starts now; ends by its deadline in about 10m",
				"vcjob/b Waits: starts in about 10m, after job/a; ends in about 15m",
			},
		},
		"some can never start, and hold nobody up": {
			files: vcjob("a", 5, "") + vcjob("b", 1, "queue: lost") + vcjob("c", 1, "minAvailable: 2") +
				job("name: d", "suspend: true") + vcjob("e", 4, "runningEstimate: 5m"),
			want: []string{
				"vcjob/e Starts: starts now; ends in about 5m",
				"job/d Waits: it is suspended (spec.suspend is true)",
				"vcjob/a Never: does not fit even on empty nodes: needs 5 cpu; 4 are free",
				"vcjob/b Never: needs the queue lost, which does not exist",
				"vcjob/c Never: fails at once: spec.minAvailable: Invalid value: 2: " +
					"is above the sum of the tasks' replicas",
			},
		},
		"a pod that finds no room holds up none that is smaller": {
			files: job("name: a", "parallelism: 3, activeDeadlineSeconds: 600") +
				strings.Replace(job("name: b", ""), "cpu: 1", "cpu: 2", 1) + job("name: c", "") + job("name: d", ""),
			want: []string{
				"job/a Starts: starts now; ends by its deadline in about 10m",
				"job/c Starts: starts now; has no estimate, so its end is unknown",
				"job/b Waits: starts in about 10m, after job/a; has no estimate, so its end is unknown",
				"job/d Waits: starts in about 10m, after job/a; has no estimate, so its end is unknown",
			},
		},
		"a job that is no gang does not start without its pods": {
			files: withPodSpec(job("name: a", ""), "schedulingGates: [{name: example.com/hold}]") +
				withPodSpec(job("name: b", ""), "priorityClassName: lost") +
				withPodSpec(job("name: c", ""), "priorityClassName: high") +
				"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1}",
			want: []string{
				"job/c Starts: starts now; has no estimate, so its end is unknown",
				"job/a Waits: its pods wait for the scheduling gate example.com/hold",
				"job/b Never: needs the PriorityClass lost, which does not exist",
			},
		},
		"jobs take turns on devices, however they ask": {
			files: twoGPUs + withPodSpec(vcjob("a", 2, "runningEstimate: 5m"), claimFrom("one")) +
				strings.Replace(vcjob("b", 1, "runningEstimate: 5m"), "cpu: 1", "example.com/gpu: 2", 1) +
				withPodSpec(vcjob("c", 1, ""), claimFrom("lost")) + withPodSpec(vcjob("d", 3, ""), claimFrom("one")),
			want: []string{
				"vcjob/a Starts: starts now; ends in about 5m",
				"vcjob/b Waits: starts in about 5m, after vcjob/a; ends in about 10m",
				"vcjob/c Never: needs the ResourceClaimTemplate lost, which does not exist",
				"vcjob/d Never: does not fit even on empty nodes: needs 3 cpu; 2 are free; " +
					"needs 3 example.com/gpu; 2 are free; 1 node is without a device of the class gpu",
			},
		},
		"a quota makes gangs take turns": {
			files: "{apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {hard: {pods: 2}}}\n" +
				vcjob("a", 2, "runningEstimate: 5m") + vcjob("b", 2, "runningEstimate: 5m") + vcjob("c", 3, ""),
			want: []string{
				"vcjob/a Starts: starts now; ends in about 5m",
				"vcjob/b Waits: starts in about 5m, after vcjob/a; ends in about 10m",
				"vcjob/c Never: needs 3 pods; the quota few allows 2",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, err := clusterOf(t, twoNodes+test.files).Forecast(t.Context(), noon)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, j := range f.Jobs {
				got = append(got, fmt.Sprintf("%s %s: %s", j.Title(), j.Outcome, j.Describe(noon)))
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(test.want, "\n"))
			}
		})
	}
}

func TestKindsThatMayMakePodsAreNotLeftOutInSilence(t *testing.T) {
	c := clusterOf(t, `
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
{apiVersion: v1, kind: Pod, metadata: {name: a}}
{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: a}}
{apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: {name: a}}`)
	want := []string{"the files' objects of these kinds are left out: JobSet without a queue, Pod, PyTorchJob"}
	if diff := cmp.Diff(want, c.Notes); diff != "" {
		t.Error(diff)
	}
}

func TestThePodsOfNoJobCountInWhetherOnlyGPUsAreLacking(t *testing.T) {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}
	daemon := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "daemon", UID: "daemon", ResourceVersion: "1"},
		Spec: corev1.PodSpec{
			NodeName:   "g",
			Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}},
		},
	}
	jobs := onGPUNode(vcjob("a", 2, ""), 0) + onGPUNode(vcjob("b", 1, ""), 1) + onGPUNode(vcjob("c", 2, ""), 1)
	f, err := clusterOf(t, gpuNode+jobs, daemon).Forecast(t.Context(), noon)
	if err != nil {
		t.Fatal(err)
	}
	if got := f.Jobs[2].Describe(noon); !strings.HasPrefix(got, "waits for vcjob/a, vcjob/b,") {
		t.Errorf("the last job %s", got)
	}
}
