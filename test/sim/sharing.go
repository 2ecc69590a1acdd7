package sim

import (
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/test/script"
)

// The queue top may be the parent of the others. Jobs name it seldom.
var queueNames = []string{"top", "q", "r", "s"}

const shield = `volcano.sh/preemptable: "false"`

var usuallyDeserved = map[string]int{"top": 3, "r": 3, "s": 1}

var classLines = []string{
	"create PriorityClass/low {value: -10}",
	"create PriorityClass/high {value: 10}",
	"create PriorityClass/polite {value: 20, preemptionPolicy: Never}",
}

// contestMoves are for all seeds with evictions.
var contestMoves = []move{
	{name: "stop a deleted pod", weight: 20, line: func(e *explorer) string {
		return e.podLine(pick(e, "fail %s 143", "fail %s 143", "succeed %s"), func(pod *corev1.Pod) bool {
			return deletedGracefully(pod) && pod.Spec.NodeName != ""
		})
	}},
	{name: "make room beside a claim", weight: 6, line: func(e *explorer) string {
		return when(e.onClaimant("%s") != "", e.nodeLine(pick(e, e.nodes...)))
	}},
	createJob,
}

// sharingMoves change who may evict whom.
var sharingMoves = []move{
	{name: "change what a queue deserves", weight: 3, line: func(e *explorer) string {
		return fmt.Sprintf("edit Queue/%s {deserved: {cpu: %d}}", pick(e, queueNames...), e.IntN(6))
	}},
	{name: "change a queue's rules", weight: 3, line: func(e *explorer) string {
		name := pick(e, queueNames...)
		return "edit Queue/" + name + " " + e.queueSpec(name)
	}},
	{name: "move a queue", weight: 1, line: func(e *explorer) string {
		return fmt.Sprintf("edit Queue/%s {parent: %s}", pick(e, queueNames...), pick(e, "root", "top", "q", "nowhere"))
	}},
	{name: "delete or create a queue", weight: 1, line: func(e *explorer) string {
		name := pick(e, queueNames...)
		return pick(e, "delete Queue/"+name, e.queueLine(name), e.queueLine(name))
	}},
	{name: "annotate a queue", weight: 3, line: func(e *explorer) string {
		annotation := pick(e, "evict: none", "evict: null", "evict: reclaim", `evict: "reclaim,preempt"`,
			"min-runtime: 30s", "min-runtime: null", "namespaces: team=red", "namespaces: null")
		return fmt.Sprintf(
			"patch Queue/%s {metadata: {annotations: {muster.dev/%s}}}",
			pick(e, queueNames...),
			annotation,
		)
	}},
	{name: "label the namespace", weight: 1, line: func(e *explorer) string {
		return "patch Namespace/test {metadata: {labels: {team: " + pick(e, "red", "red", "blue") + "}}}"
	}},
	{
		name:   "move a node to a group",
		weight: 1,
		line:   func(e *explorer) string { return e.groupLine(pick(e, e.nodes...)) },
	},
	{name: "delete or create a priority", weight: 1, line: func(e *explorer) string {
		return pick(
			e,
			"delete PriorityClass/high",
			fmt.Sprintf("create PriorityClass/high {value: %d}", pick(e, -20, 10)),
		)
	}},
	{name: "delete a claimant", weight: 10, line: func(e *explorer) string {
		return e.onClaimant(pick(e, "delete %s", "delete %s+"))
	}},
	{name: "shield a pod", weight: 1, line: onPod(`patch %s {metadata: {labels: {`+shield+`}}}`, running)},
	{name: "shield a job", weight: 1, line: onJob(`patch %s {metadata: {annotations: {` + shield + `}}}`)},
}

// queue and class mostly make the jobs that fill the cluster the victims of those that follow.
func (e *explorer) queue() string {
	if e.filling {
		return pick(e, "q", "q", "q", "q", "q", "q", "s", "s", "top", "default")
	}
	return pick(e, "q", "q", "q", "q", "r", "r", "r", "r", "s", "top", "default")
}

func (e *explorer) class() string {
	if e.filling {
		return pick(e, "", "", "low")
	}
	return pick(e, "", "", "low", "high", "high", "high", "high", "high", "high", "polite")
}

// onClaimant returns "" unless a job has a claim.
func (e *explorer) onClaimant(format string) string {
	for _, g := range script.All(e.stage, plan.Gangs) {
		if g.Status.Claim != nil && len(g.OwnerReferences) > 0 {
			return fmt.Sprintf(format, g.OwnerReferences[0].Name)
		}
	}
	return ""
}

func (e *explorer) groupLine(node string) string {
	return fmt.Sprintf("patch Node/%s {metadata: {labels: {volcano.sh/nodegroup-name: %s}}}", node, pick(e, "g1", "g2"))
}

func (e *explorer) queueSpec(name string) string {
	spec := &draft{explorer: e}
	spec.add("weight: %d", 1+e.IntN(3))
	if name != "top" {
		spec.maybe(0.5, "parent: top")
	}
	deserved := &draft{explorer: e}
	deserved.maybe(0.6, "cpu: %d", e.IntN(3)+usuallyDeserved[name])
	if e.memory {
		deserved.maybe(0.4, "memory: %d", e.IntN(5))
	}
	if e.devices {
		deserved.maybe(0.4, "%s: %d", e.deviceResource(), e.IntN(5))
	}
	spec.add("deserved: %s", deserved)
	if e.plain {
		return spec.String()
	}
	spec.maybe(0.12, "guarantee: {resource: {cpu: %d}}", 1+e.IntN(2))
	spec.maybe(0.2, "capability: {cpu: %d}", 2+e.IntN(4))
	spec.maybe(0.15, "priority: %d", e.IntN(3))
	spec.maybe(0.08, "reclaimable: false")
	spec.maybe(0.15, "dequeueStrategy: fifo")
	spec.maybe(0.08, "affinity: {%s: {%sDuringSchedulingIgnoredDuringExecution: [g1]}}",
		pick(e, "nodeGroupAffinity", "nodeGroupAntiAffinity"), pick(e, "required", "required", "preferred"))
	return spec.String()
}

func (e *explorer) queueLine(name string) string {
	const both = " evict=reclaim,preempt"
	if e.plain {
		return "queue " + name + both + " " + e.queueSpec(name)
	}
	settings := pick(e, both, both, both, both, both, " evict=reclaim", " evict=preempt", "") +
		when(e.chance(0.12), " min-runtime="+pick(e, "10s", "2m")) + when(e.chance(0.03), " namespaces=team=red")
	return "queue " + name + settings + " " + e.queueSpec(name)
}

// sharingOpening lets the first jobs fill the cluster before the others come, so that there is something to evict.
func (e *explorer) sharingOpening() (moves []move) {
	lines := slices.Clone(classLines)
	for _, name := range queueNames {
		lines = append(lines, e.queueLine(name))
	}
	lines = slices.Concat(lines, e.networkLines(), e.deviceLines())
	for _, name := range e.nodes[:len(e.nodes)-1-e.IntN(2)] {
		size := 1 + e.IntN(2) + e.IntN(len(e.jobs)/2)
		e.cpus += size
		lines = append(lines, e.sizedNodeLine(name, size), when(e.chance(0.3), e.groupLine(name)))
		if e.memory {
			lines = append(
				lines,
				fmt.Sprintf("patch-status Node/%s {allocatable: {memory: %d}}", name, 1+e.IntN(2*size)),
			)
		}
	}
	for _, text := range append(lines, e.autoscaleLines()...) {
		moves = append(moves, move{name: "set up", line: always(text)})
	}
	fill := move{name: createJob.name, line: func(e *explorer) string {
		e.filling = e.idleCPUs() > 0
		defer func() { e.filling = false }()
		return when(e.filling, e.jobLine(false))
	}}
	for range min(3, len(e.jobs)-1) {
		moves = append(moves, fill, move{name: "set up", line: always("run")})
	}
	return append(moves, slices.Repeat([]move{createJob}, len(e.jobs)-1)...)
}

// idleCPUs takes each pod for one CPU.
func (e *explorer) idleCPUs() int { return e.cpus - len(script.All(e.stage, plan.Pods)) }

func (e *explorer) sharingJobLine(name string) string {
	switch n := e.IntN(20); {
	case e.plain && (n < 3 || n > 6):
		return e.workLine(name)
	case n == 0:
		return e.loadTestLine(name)
	case n < 3:
		return e.volcanoJobLine(name)
	case n < 8:
		return "queued " + name + " " + e.queue() + " " + e.batchSpec(name)
	default:
		return e.workLine(name)
	}
}

// workLine draws a plain gang, which is often elastic.
func (e *explorer) workLine(name string) string {
	pods := pick(e, 1, 1, 2, 2, 3)
	minimum := min(pods, e.cpus, pick(e, 1, 2, 3))
	cpu := pick(e, 1, 1, 1, 1, 1, 2)
	// A gang that needs most of the cluster has several victims.
	if e.chance(0.25) {
		pods = min(e.cpus, 4)
		minimum = pods
		cpu = 1
	}
	if e.filling {
		pods = max(1, pick(e, e.idleCPUs()/2, e.idleCPUs()/2, e.idleCPUs(), e.idleCPUs()+1))
		minimum = min(pods, pick(e, 1, 1, e.idleCPUs()))
		cpu = 1
	}
	fields := &draft{explorer: e}
	fields.maybe(0.06, "metadata: {annotations: {%s}}", shield)
	fields.add("spec: {policies: [%s]%s}", e.lifecyclePolicies(0.3), when(e.chance(0.2), ", runningEstimate: 30s"))
	requests := fmt.Sprint("cpu=", cpu, when(e.memory, pick(e, "", " memory=1", " memory=1", " memory=2")))
	requests += e.deviceSettings()
	const format = "work %s %s %d min=%d %s class=%s near=%s %s"
	return fmt.Sprintf(format, name, e.queue(), pods, minimum, requests, e.class(), e.near(), fields)
}

// noteClaims counts claims and evictions.
func (w *World) noteClaims(change *audit.Write, g *v1alpha1.Gang, before v1alpha1.GangStatus) {
	w.noteDomains(g)
	for _, e := range g.Status.Evictions {
		isSame := func(old v1alpha1.Eviction) bool {
			return old.ClaimID == e.ClaimID && reflect.DeepEqual(old.Members, e.Members)
		}
		if slices.ContainsFunc(before.Evictions, isSame) {
			continue
		}
		w.Reached["evictions"]++
		if len(e.Members) == 0 {
			w.Reached[string(e.Cause)+" whole"]++
		} else {
			w.Reached[string(e.Cause)+" in part"]++
		}
	}
	claim := g.Status.Claim
	if change.Change == audit.Removed {
		claim = nil
	}
	switch {
	case reflect.DeepEqual(claim, before.Claim):
		return
	case before.Claim == nil:
		w.Reached["claims"]++
	case claim != nil:
		w.Reached["claim rewritten"]++
	case g.Status.PlacedAt != nil:
		w.Reached["claim met"]++
	default:
		w.Reached["claim dropped"]++
	}
	if claim != nil && len(claim.Victims) > 1 {
		w.Reached["claim with several victims"]++
	}
}
