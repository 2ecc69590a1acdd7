package audit_test

import (
	"encoding/json"
	"os"
	"slices"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/test/model"
	"muster.dev/muster/test/script"
)

// shorthands are lines for what a controller writes. $1 is the line's first word, and $owner refers to the object a.
// The fields of a line are merged into these.
var shorthands = map[string]string{
	// pod NAME [INDEX] is a held pod of a batch/v1 Job.
	"pod": `create Pod/$1 {metadata: {ownerReferences: [$owner], finalizers: [muster.dev/tracking],
		annotations: {batch.kubernetes.io/job-completion-index: "$2"}}}`,
	// replica NAME INDEX [ATTEMPT] is a held pod of the task w.
	"replica": `create Pod/$1 {metadata: {ownerReferences: [$owner], finalizers: [muster.dev/tracking],
		annotations: {volcano.sh/task-spec: w, volcano.sh/task-index: "$2", muster.dev/attempt: "$3"}}}`,
	// component NAME ROLE is a held pod of a LoadTest.
	"component": `create Pod/$1 {metadata: {ownerReferences: [$owner], finalizers: [muster.dev/tracking],
		labels: {loadtest-role: $2}}}`,
	// guard-on NODE is a guard with the name of its node.
	"guard-on": `create Pod/$1 {metadata: {ownerReferences: [$owner]}, spec: {nodeName: $1}}`,
	// gang NAME asks for one pod of one CPU.
	"gang": `create Gang/$1 {metadata: {ownerReferences: [$owner]}, spec: {queue: q, size: 1, minimum: 1,
		podSets: [{name: w, members: "0", required: "0",
		template: {spec: {containers: [{name: main, resources: {requests: {cpu: 1}}}]}}}]}}`,
	// place GANG NODE gives member 0 a seat, and open GANG NODE also lets its stage be ungated.
	"place": `patch-status Gang/$1 {placedAt: "2030-01-01T00:00:00Z",
		podSets: [{name: w, seats: {$2: "0"}, requests: {cpu: 1}}]}`,
	"open": `patch-status Gang/$1 {podSets: [{name: w, seats: {$2: "0"}, requests: {cpu: 1}, released: true}]}`,
	// gated NAME GANG is the pod of member 0.
	"gated": `create Pod/$1 {metadata: {ownerReferences: [$owner], annotations: {muster.dev/seat: $2/w/0}},
		spec: {nodeName: null, schedulingGates: [{name: muster.dev/gang}]}}`,
	// pin POD NODE ungates a pod.
	"pin": `patch Pod/$1 {spec: {schedulingGates: null, affinity: {nodeAffinity: {
		requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
		{matchFields: [{key: metadata.name, operator: In, values: [$2]}]}]}}}}}`,
	"unschedulable": `patch-status Pod/$1 {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}`,
	"take-back":     `patch-status Gang/$1 {state: TakenBack, reason: NotBound}`,
	// claim GANG NODE claims a seat there. claim-of GANG NODE VICTIM [CAUSE] also names a victim, and
	// claim-part GANG NODE VICTIM MEMBERS a part of one.
	"claim": `patch-status Gang/$1 {claim: {id: c, podSets: [{name: w, seats: {$2: "0"}, requests: {cpu: 1}}]}}`,
	"claim-of": `patch-status Gang/$1 {claim: {id: c, podSets: [{name: w, seats: {$2: "0"}, requests: {cpu: 1}}],
		victims: [{namespace: test, name: $3, uid: $victim, cause: $cause}]}}`,
	"claim-part": `patch-status Gang/$1 {claim: {id: c, podSets: [{name: w, seats: {$2: "0"}, requests: {cpu: 1}}],
		victims: [{namespace: test, name: $3, uid: $victim, cause: Reclaim, members: {w: "$4"}}]}}`,
	// evict-whole GANG [CAUSE] and evict-part GANG MEMBERS store an eviction.
	"evict-whole": `patch-status Gang/$1 {state: TakenBack, reason: Evicted,
		evictions: [{claimID: c, cause: $cause, claimant: test/h}]}`,
	"evict-part": `patch-status Gang/$1 {evictions: [{claimID: c, cause: Reclaim, members: {w: "$2"}}]}`,
	"mark": `patch-status Pod/$1 {conditions: [{type: DisruptionTarget, status: "True",
		reason: EvictionByMuster}]}`,
	// blame GANG REASON says why a placed gang has not started.
	"blame": `patch-status Gang/$1 {incompleteSince: "2030-01-01T00:00:00Z", reason: $2, message: it waits}`,
	// mounting NAME GANG is the pod of member 0, with the claim c.
	"mounting": `create Pod/$1 {metadata: {ownerReferences: [$owner], annotations: {muster.dev/seat: $2/w/0}},
		spec: {nodeName: null, schedulingGates: [{name: muster.dev/gang}],
		volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]}}`,
	// gang-of NAME POD is the Gang of a PodGroup, with one guest of one CPU. pin-guest POD NODE ungates that of g.
	"gang-of": `create Gang/$1 {metadata: {ownerReferences: [$owner]}, spec: {queue: q, size: 1, minimum: 1, group: {},
		podSets: [{name: w, members: "0", required: "0", pods: [$guest],
		template: {spec: {containers: [{name: main, resources: {requests: {cpu: 1}}}]}}}]}}`,
	"pin-guest": `patch Pod/$1 {metadata: {annotations: {muster.dev/seat: g/w/0}}, spec: {schedulingGates: null,
		affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
		{matchFields: [{key: metadata.name, operator: In, values: [$2]}]}]}}}}}`,
	// sums NAME CPUS is the Gang of a PodGroup that has no pods, and hold GANG admits it.
	"sums": `create Gang/$1 {metadata: {ownerReferences: [$owner]}, spec: {queue: q, group: {sums: {cpu: $2}}}}`,
	"hold": `patch-status Gang/$1 {admittedAt: "2030-01-01T00:00:00Z", holdsSums: true}`,
	// child NAME PARENT is a Volcano Job that may start, and withheld NAME PARENT one that may not.
	// scheduled NAME PARENT HH:MM is a child for that time.
	"child": `create VolcanoJob/$1 {metadata: {ownerReferences: [$parent]}}`,
	"withheld": `create VolcanoJob/$1 {metadata: {ownerReferences: [$parent],
		annotations: {muster.dev/start-withheld: "true"}}}`,
	"scheduled": `create VolcanoJob/$1 {metadata: {ownerReferences: [$parent],
		annotations: {volcano.sh/cronjob-scheduled-timestamp: "2030-01-01T$3:00Z"}}}`,
	// job-of NAME SET is one of a JobSet's Jobs, and gang-for NAME SET its Gang of one pod.
	"job-of":   `create Job/$1 {metadata: {ownerReferences: [$parent]}, spec: {managedBy: muster.dev/job-controller}}`,
	"gang-for": `create Gang/$1 {metadata: {ownerReferences: [$parent]}, spec: {queue: q, size: 1, minimum: 1}}`,
	// near-in POD JOB GANG is member 0, and asks for a rack.
	"near-in": `create Pod/$1 {metadata: {ownerReferences: [$parent], annotations: {muster.dev/seat: $3/w/0,
		kueue.x-k8s.io/podset-required-topology: muster.dev/rack}},
		spec: {nodeName: null, schedulingGates: [{name: muster.dev/gang}]}}`,
	// claiming NAME TEMPLATE is a gang whose pod has a claim from a template, and sharing NAME CLAIM one that names a
	// claim. allocate CLAIM POOL DEVICE gives a claim a device.
	"claiming": `create Gang/$1 {metadata: {ownerReferences: [$owner]}, spec: {queue: q, size: 1, minimum: 1,
		podSets: [{name: w, members: "0", required: "0",
		template: {spec: {resourceClaims: [{name: gpu, resourceClaimTemplateName: $2}]}}}]}}`,
	"sharing": `create Gang/$1 {metadata: {ownerReferences: [$owner]}, spec: {queue: q, size: 1, minimum: 1,
		podSets: [{name: w, members: "0", required: "0",
		template: {spec: {resourceClaims: [{name: gpu, resourceClaimName: $2}]}}}]}}`,
	"allocate": `patch-status ResourceClaim/$1 {allocation: {devices: {results: [
		{request: gpu, driver: gpu.example.com, pool: $2, device: $3}]}}}`,
	// own-claim NAME POD is the claim of a pod's entry gpu, for any one device.
	"own-claim": `create ResourceClaim/$1 {metadata: {ownerReferences: [$parent],
		annotations: {resource.kubernetes.io/pod-claim-name: gpu}}, spec: {devices: {requests: [
		{name: gpu, exactly: {deviceClassName: gpu, allocationMode: ExactCount, count: 1}}]}}}`,

	// ask GANG MEMBERS asks for nodes, and placeholder NAME GANG stands for member 0.
	"ask": `patch-status Gang/$1 {state: Waiting, reason: AwaitsNodes, message: it waits,
		nodeRequest: {until: "2030-01-01T00:15:00Z", members: {w: "$2"}}}`,
	"placeholder": `create Pod/$1 {metadata: {annotations: {muster.dev/placeholder-for: $2/w/0}},
		spec: {nodeName: null, schedulerName: none}}`,
	"adopt":   `patch Pod/$1 {metadata: {ownerReferences: [$owner]}}`,
	"release": `patch Pod/$1 {metadata: {finalizers: null}}`,
}

// preludes are lines that stand for several.
var preludes = map[string]string{
	"contest": contest,
	"two-racks": `
rack a 1
rack b 1
wait 1m
gang g
gang h
gated p g
gated q h
open g a1
open h b1
pin p a1`,
	"gpu-nodes": `
node n1 4
node n2 4
user device-class gpu example.com/gpu
user device-template one 1`,
	"seated-guest": `
node n1 1
user group a 1
user guest p group=a
gang-of g p
place g n1`,
	"running-guest": `
seated-guest
open g n1
pin-guest p n1
user edit Pod/p {nodeName: n1}`,
}

// The pod p of a contest will do for a Job as well as for a Volcano Job.
const contest = `
node n1 1
user queue top evict=reclaim,preempt
user queue q {parent: top}
user queue r {parent: top}
gang g
place g n1
gated p g {metadata: {finalizers: [muster.dev/tracking],
  annotations: {volcano.sh/task-spec: w, volcano.sh/task-index: "0"}}}
open g n1
pin p n1
user edit Pod/p {nodeName: n1}
gang h {spec: {queue: r}}
wait 1m
`

// player makes a history from a script in which it plays the controller too.
type player struct {
	*testing.T
	server  *model.Server
	stage   *script.Stage
	history *audit.History
	now     time.Time
	// sent is the time of the last line "send".
	sent time.Time
}

// play returns the history of a script. Beside the shorthands it has the lines "wait DURATION",
// "user LINE" for what is not the controller's doing, and "late LINE" for a create that was
// sent at the last line "send". "forge JOB {status}" is a write that today's API server would
// refuse. In fields, $NAME is the UID of a pod.
func play(t *testing.T, lines []script.Line) *audit.History {
	p := &player{T: t, history: &audit.History{}, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	clock := func() time.Time { return p.now }
	p.server = model.New(clock)
	p.stage = script.NewStage(p.server.As("test"), "test", clock)
	p.check(p.stage.CreateNamespace(t.Context()))
	p.record(false, time.Time{})
	p.do(lines)
	p.history.End = audit.End{At: p.now, Settled: true}
	return p.history
}

func (p *player) do(lines []script.Line) {
	for _, line := range lines {
		p.now = p.now.Add(time.Millisecond)
		if prelude, is := preludes[line.Command]; is {
			p.do(script.ParseAll(prelude))
			continue
		}
		switch line.Command {
		case "wait":
			d, err := time.ParseDuration(line.Word(0))
			p.check(err)
			p.now = p.now.Add(d)
		case "send":
			p.sent = p.now
		case "forge":
			p.forge(line)
		case "late":
			p.write(line.Rest(), true, p.sent)
		case "user":
			p.write(line.Rest(), false, time.Time{})
		default:
			p.write(line, true, p.now)
		}
	}
}

func (p *player) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *player) write(line script.Line, byController bool, sent time.Time) {
	if err := p.stage.Do(p.Context(), p.expand(line)); err != nil {
		p.Fatalf("%s: %v", line, err)
	}
	p.record(byController, sent)
}

func (p *player) record(byController bool, sent time.Time) {
	for _, w := range p.server.Changes() {
		p.stage.Observe(w.Resource, w.Object, w.Change == audit.Removed)
		w.ByController = byController
		w.Sent = sent
		p.history.Writes = append(p.history.Writes, w)
	}
}

func (p *player) forge(line script.Line) {
	job := p.stage.Get(plan.Jobs.Resource, line.Word(0)).(*batchv1.Job).DeepCopy()
	p.check(yaml.Unmarshal([]byte(line.Body), &job.Status))
	w := &audit.Write{At: p.now, Change: audit.Modified, Resource: plan.Jobs.Resource, Object: job}
	p.history.Writes = append(p.history.Writes, w)
}

func (p *player) expand(line script.Line) script.Line {
	line.Body = os.Expand(line.Body, func(name string) string {
		return string(p.stage.Get(plan.Pods.Resource, name).GetUID())
	})
	shorthand, known := shorthands[line.Command]
	if !known {
		return line
	}
	words := map[string]string{"1": line.Word(0), "2": line.Word(1), "3": line.Word(2), "4": line.Word(3)}
	words["owner"] = p.owner("a")
	words["parent"] = p.owner(line.Word(1))
	words["cause"] = "Reclaim"
	if slices.Contains(line.Words, "Preempt") {
		words["cause"] = "Preempt"
	}
	if victim := p.stage.Get(plan.Gangs.Resource, line.Word(2)); victim != nil {
		words["victim"] = string(victim.GetUID())
	}
	if guest := p.stage.Get(plan.Pods.Resource, line.Word(1)); guest != nil {
		words["guest"] = string(guest.GetUID())
	}
	whole := script.Parse(os.Expand(shorthand, func(name string) string { return words[name] }))
	if line.Body != "" {
		merged, err := jsonpatch.MergeMergePatches(p.toJSON(whole.Body), p.toJSON(line.Body))
		p.check(err)
		whole.Body = string(merged)
	}
	return whole
}

func (p *player) toJSON(fields string) []byte {
	data, err := yaml.YAMLToJSON([]byte(fields))
	p.check(err)
	return data
}

// owner refers to the object of a name, or to one that the history does not hold.
func (p *player) owner(name string) string {
	for _, resource := range slices.Concat(audit.Resources, script.JobResources) {
		if obj := p.stage.Get(resource, name); obj != nil {
			data, err := json.Marshal(metav1.NewControllerRef(obj, resource.GroupVersionKind))
			p.check(err)
			return string(data)
		}
	}
	return "{apiVersion: example.com/v1, kind: Other, name: a, uid: other, controller: true}"
}
