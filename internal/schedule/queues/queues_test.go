package queues

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

const gpu = "gpu"

// treeOf takes a line "NAME {spec}" for each queue, which may go on with " | {annotations}".
func treeOf(t *testing.T, lines ...string) *Tree {
	t.Helper()
	var objects []*scheduling.Queue
	for _, line := range lines {
		name, rest, _ := strings.Cut(line, " ")
		spec, annotations, _ := strings.Cut(rest, " | ")
		text := fmt.Sprintf("metadata:\n  name: %s\n  annotations: %s\nspec: %s", name, annotations, spec)
		q := &scheduling.Queue{}
		if err := yaml.UnmarshalStrict([]byte(text), q); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, q)
	}
	return NewTree(objects)
}

func entitlements(tree *Tree, total int64, demands map[string]int64) map[string]int64 {
	loads := map[string]Load{}
	for name, demand := range demands {
		loads[name] = Load{Waiting: fit.Amounts{gpu: demand, "pods": demand}}
	}
	shares := tree.Divide(fit.Amounts{gpu: total}, loads)
	result := map[string]int64{}
	for name := range demands {
		result[name] = shares[tree.Find(name).Leaf()].Entitlement[gpu]
	}
	return result
}

func TestEntitlements(t *testing.T) {
	type amounts = map[string]int64
	for name, c := range map[string]struct {
		queues        []string
		demands, want amounts
	}{
		"weights share what a small demand leaves": {
			queues:  []string{"a {weight: 1}", "b {weight: 2}", "c {weight: 9}"},
			demands: amounts{"a": 99, "b": 99, "c": 4},
			want:    amounts{"a": 4, "b": 8, "c": 4},
		},
		"deserved is not cut to the demand, and the rest goes by weight": {
			queues:  []string{"a {deserved: {gpu: 10}}", "b {}"},
			demands: amounts{"a": 6, "b": 99},
			want:    amounts{"a": 10, "b": 10},
		},
		"an idle guarantee lowers the others' ceilings": {
			queues:  []string{"a {guarantee: {resource: {gpu: 6}}}", "b {deserved: {gpu: 16}}"},
			demands: amounts{"a": 0, "b": 99},
			want:    amounts{"a": 6, "b": 10},
		},
		"a guarantee that is larger than the cluster keeps nothing": {
			queues:  []string{"a {guarantee: {resource: {gpu: 99}}}", "b {}"},
			demands: amounts{"a": 0, "b": 99},
			want:    amounts{"a": 0, "b": 16},
		},
		"children stay within their parent": {
			queues: []string{
				"p {deserved: {gpu: 8}}",
				"a {parent: p, deserved: {gpu: 12}}",
				"b {parent: p, deserved: {gpu: 4}}",
			},
			demands: amounts{"a": 99, "b": 99},
			want:    amounts{"a": 6, "b": 2},
		},
		"a parent's own gangs are one more child, under its capability": {
			queues:  []string{"p {capability: {gpu: 8}}", "a {parent: p, weight: 3}", "b {}"},
			demands: amounts{"p": 99, "a": 99, "b": 1},
			want:    amounts{"p": 2, "a": 6, "b": 1},
		},
	} {
		if diff := cmp.Diff(c.want, entitlements(treeOf(t, c.queues...), 16, c.demands)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

// The twin deals the cluster out one unit at a time, so it can differ by the rounding.
func TestWeightsAgreeWithDealingOut(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		const total = 600
		var lines []string
		demands := map[string]int64{}
		weights := map[string]int64{}
		dealt := map[string]int64{}
		left := int64(total)
		for i := range 1 + random.IntN(6) {
			name := fmt.Sprint("q", i)
			weights[name] = 1 + random.Int64N(4)
			demands[name] = random.Int64N(400)
			dealt[name] = max(0, random.Int64N(200)-100)
			left -= dealt[name]
			lines = append(
				lines,
				fmt.Sprintf("%s {weight: %d, guarantee: {resource: {gpu: %d}}}", name, weights[name], dealt[name]),
			)
		}
		for ; left > 0; left-- {
			next := ""
			for name := range demands {
				poorer := next == "" || (dealt[name]+1)*weights[next] < (dealt[next]+1)*weights[name]
				if dealt[name] < demands[name] && poorer {
					next = name
				}
			}
			dealt[next]++
		}
		for name, got := range entitlements(treeOf(t, lines...), total, demands) {
			if got < dealt[name]-3 || got > dealt[name]+3 {
				t.Errorf("seed %d: %s is entitled to %d, and was dealt %d", seed, name, got, dealt[name])
			}
		}
	}
}

func TestABadQueueSaysWhatIsWrongAndHarmsOnlyItsSubtree(t *testing.T) {
	tree := treeOf(t,
		"good {} | {muster.dev/evict: 'preempt, reclaim'}",
		"heir {parent: good}",
		"x {parent: z}", "z {parent: x}", "below {parent: x}",
		"orphan {parent: nobody}",
		"small {deserved: {gpu: 2}}", "greedy {parent: small, deserved: {gpu: 3}}",
		"typo {} | {muster.dev/evict: 'reclaim,premept'}",
		"slow {} | {muster.dev/min-runtime: '10'}",
		"locked {} | {muster.dev/namespaces: 'a in b'}", "inmate {parent: locked}",
	)
	for name, want := range map[string]struct {
		problem string
		reason  tracking.Reason
	}{
		"good":   {},
		"heir":   {},
		"greedy": {},
		"x":      {problem: "cycle: x, z, x", reason: tracking.BadQueue},
		"below":  {problem: "cycle: x, z, x", reason: tracking.BadQueue},
		"orphan": {problem: `names "nobody", which does not exist`, reason: tracking.BadQueue},
		"small":  {problem: "spec.deserved is 3 gpu, and its own only 2"},
		"typo":   {problem: `muster.dev/evict is "reclaim,premept"`},
		"slow":   {problem: `muster.dev/min-runtime is "10"`},
		"locked": {problem: "no label selector", reason: tracking.BadQueue},
		"inmate": {reason: tracking.BadQueue},
	} {
		q := tree.Find(name)
		problems := strings.Join(q.Problems, "; ")
		if !strings.Contains(problems, want.problem) || (want.problem == "" && problems != "") {
			t.Errorf("%s has the problems %q, and should have %q", name, problems, want.problem)
		}
		if q.Obstacle.Reason != want.reason {
			t.Errorf("%s has the obstacle %v", name, q.Obstacle)
		}
		if evicts := name == "good" || name == "heir"; q.AllowsReclaim != evicts || q.AllowsPreempt != evicts {
			t.Errorf("%s allows reclaim: %t, and preemption: %t", name, q.AllowsReclaim, q.AllowsPreempt)
		}
	}
}
