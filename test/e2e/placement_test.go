//go:build slow

package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/local/cluster"
)

// constraints are what a random task may ask for. JOB is its job's name.
var constraints = map[string]string{
	"nothing":    `priority: null`,
	"toleration": `tolerations: [{key: special, operator: Exists}]`,
	"node affinity": `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
		{},
		{matchExpressions: [{key: zone, operator: In, values: [a]}]},
		{matchExpressions: [{key: zone, operator: In, values: [b]}]}]}}}`,
	"pod affinity": `affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
		{topologyKey: zone, labelSelector: {matchLabels: {volcano.sh/job-name: JOB}}}]}}`,
	"anti-affinity": `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
		{topologyKey: kubernetes.io/hostname, labelSelector: {}, matchLabelKeys: [volcano.sh/task-spec]}]}}`,
	"spread": `topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule,
		labelSelector: {matchLabels: {volcano.sh/job-name: JOB, constraint: spread}}}]`,
	"min domains": `topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule,
		minDomains: 2, labelSelector: {matchLabels: {volcano.sh/job-name: JOB, constraint: min-domains}}}]`,
	"host port": `hostNetwork: true`,
	"volume":    `volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]`,
}

// TestTheSchedulerBindsEveryPlacement gives each seed a namespace and a pool of random nodes, and random jobs.
func TestTheSchedulerBindsEveryPlacement(t *testing.T) {
	t.Parallel()
	const (
		seeds       = 30
		jobsPerSeed = 3
	)
	server := startAPIServer(t)
	check(t, server.InstallCRDs(t.Context()))
	check(t, server.StartScheduler())
	api := must(restapi.New(server.Config, "test"))(t)
	var jobs []*volcano.Job
	zones := map[string]map[string]string{}
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		pool := fmt.Sprint("pool-", seed)
		check(t, server.createNamespace(t.Context(), pool))
		zones[pool] = addRandomNodes(t, server, random, pool)
		addZonalVolume(t, server, pool)
		for i := range jobsPerSeed {
			job := randomJob(t, random, pool, fmt.Sprint("job-", i))
			jobs = append(jobs, must(api.Create(t.Context(), plan.VolcanoJobs.Ref(job), job))(t).(*volcano.Job))
		}
	}
	// The controller starts last, so that it starts from a consistent read of the nodes.
	must(server.StartJobController(cluster.Muster, server.Kubeconfig()))(t)
	check(t, eventually(t.Context(), func() error { return allGangsDecided(t, server, api, len(jobs)) }))
	bound := map[string]int{}
	for pool, zoneOf := range zones {
		pods := must(server.client.CoreV1().Pods(pool).List(t.Context(), metav1.ListOptions{}))(t).Items
		for _, pod := range pods {
			bound[strings.ReplaceAll(pod.Labels["constraint"], "-", " ")]++
		}
		checkSpread(t, pods, zoneOf)
	}
	t.Logf("bound pods by constraint: %v", bound)
	for name := range constraints {
		if bound[strings.ReplaceAll(name, "-", " ")] == 0 {
			t.Errorf("no pod with %s was placed", name)
		}
	}
}

func addRandomNodes(t *testing.T, server apiServer, random *rand.Rand, pool string) (zoneOf map[string]string) {
	zoneOf = map[string]string{}
	for i := range 4 + random.IntN(4) {
		name := fmt.Sprint(pool, "-", i)
		zoneOf[name] = string(rune('a' + random.IntN(3)))
		const format = `{metadata: {name: %s, labels: {pool: %s, zone: %s, kubernetes.io/hostname: %[1]s}},
			status: {allocatable: {cpu: %[4]d, memory: %[5]dGi, pods: %[6]d, example.com/gpu: %[7]d}}}`
		cpus := 2 + random.IntN(7)
		memory := 2 + random.IntN(7)
		pods := 2 + random.IntN(5)
		gpus := random.IntN(3)
		manifest := fmt.Sprintf(format, name, pool, zoneOf[name], cpus, memory, pods, gpus)
		node := createFrom(t, server.client.CoreV1().Nodes().Create, manifest)
		node.Spec.Taints = nil
		node.Spec.Unschedulable = random.IntN(8) == 0
		if random.IntN(6) == 0 {
			node.Spec.Taints = []corev1.Taint{{Key: "special", Effect: corev1.TaintEffectNoSchedule}}
		}
		must(server.client.CoreV1().Nodes().Update(t.Context(), node, metav1.UpdateOptions{}))(t)
	}
	return zoneOf
}

func addZonalVolume(t *testing.T, server apiServer, pool string) {
	const volume = `{metadata: {name: %s}, spec: {capacity: {storage: 1}, accessModes: [ReadWriteMany],
		hostPath: {path: /data},
		nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [b]}]}]}}}}`
	const claim = `{metadata: {name: data, annotations: {pv.kubernetes.io/bind-completed: "yes"}},
		spec: {volumeName: %s, accessModes: [ReadWriteMany], resources: {requests: {storage: 1}}}}`
	createFrom(t, server.client.CoreV1().PersistentVolumes().Create, fmt.Sprintf(volume, pool))
	createFrom(t, server.client.CoreV1().PersistentVolumeClaims(pool).Create, fmt.Sprintf(claim, pool))
}

func randomJob(t *testing.T, random *rand.Rand, pool, name string) *volcano.Job {
	const task = `{name: t%d, replicas: %d, template: {metadata: {labels: {constraint: %s}},
		spec: {%s, nodeSelector: {pool: %s}, containers: [{name: main, image: none, ports: [{containerPort: 80}],
		resources: {limits: {cpu: %dm, memory: %dMi, example.com/gpu: %d}}}]}}}`
	names := slices.Sorted(maps.Keys(constraints))
	var tasks []string
	for i, choice := range random.Perm(len(names))[:1+random.IntN(2)] {
		label := strings.ReplaceAll(names[choice], " ", "-")
		constraint := strings.ReplaceAll(constraints[names[choice]], "JOB", name)
		replicas := 1 + random.IntN(4)
		milliCPU := 250 * (1 + random.IntN(8))
		memory := 256 * (1 + random.IntN(8))
		gpus := random.IntN(5) / 4
		tasks = append(tasks, fmt.Sprintf(task, i, replicas, label, constraint, pool, milliCPU, memory, gpus))
	}
	const job = `{metadata: {namespace: %s, name: %s}, spec: {tasks: [%s]}}`
	return decode[volcano.Job](t, fmt.Sprintf(job, pool, name, strings.Join(tasks, ", ")))
}

// allGangsDecided returns nil once each gang waits or has all its pods bound. One that is taken back fails the test.
func allGangsDecided(t *testing.T, server apiServer, api *restapi.API, count int) error {
	var gangs v1alpha1.GangList
	check(t, api.Client(plan.Gangs.Resource).Get().Resource(plan.Gangs.Plural).Do(t.Context()).Into(&gangs))
	for _, g := range gangs.Items {
		if g.Status.State == v1alpha1.GangTakenBack || !strings.HasSuffix(g.Name, "-0") {
			refusals := metav1.ListOptions{FieldSelector: "reason=FailedScheduling"}
			events := must(server.client.CoreV1().Events(g.Namespace).List(t.Context(), refusals))(t)
			t.Fatalf("%s/%s was taken back: %v", g.Namespace, g.Name, events.Items)
		}
	}
	if len(gangs.Items) < count {
		return fmt.Errorf("there are %d of %d gangs", len(gangs.Items), count)
	}
	for _, g := range gangs.Items {
		if g.Status.State != v1alpha1.GangWaiting && g.Status.State != v1alpha1.GangRunning {
			return fmt.Errorf("%s/%s is not decided: %v", g.Namespace, g.Name, g.Status)
		}
	}
	withoutNode := metav1.ListOptions{FieldSelector: "spec.nodeName="}
	if unbound := must(server.client.CoreV1().Pods("").List(t.Context(), withoutNode))(t).Items; len(unbound) > 0 {
		return fmt.Errorf("%s is not bound: %v", plan.KeyOf(&unbound[0]), unbound[0].Status.Conditions)
	}
	return nil
}

// checkSpread does what the scheduler cannot: it sees only one zone once a pod is pinned.
func checkSpread(t *testing.T, pods []corev1.Pod, zoneOf map[string]string) {
	counts := map[string]map[string]int{}
	for _, pod := range pods {
		if len(pod.Spec.TopologySpreadConstraints) == 0 {
			continue
		}
		group := pod.Annotations[volcano.PodTemplateKey]
		if counts[group] == nil {
			counts[group] = map[string]int{}
			for _, zone := range zoneOf {
				counts[group][zone] = 0
			}
		}
		counts[group][zoneOf[pod.Spec.NodeName]]++
	}
	for group, byZone := range counts {
		if numbers := slices.Collect(maps.Values(byZone)); slices.Max(numbers)-slices.Min(numbers) > 1 {
			t.Errorf("%s/%s is spread as %v", pods[0].Namespace, group, byZone)
		}
	}
}
