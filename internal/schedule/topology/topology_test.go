package topology

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"
	volcano "volcano.sh/apis/pkg/apis/topology/v1alpha1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/test/view"
)

// mapOf takes the labels of the nodes n0, n1 and so on, and HyperNodes as YAML.
func mapOf(t *testing.T, nodeLabels []string, hyperNodes ...string) *Map {
	var nodes []*corev1.Node
	for i, text := range nodeLabels {
		n := &corev1.Node{}
		n.Name = fmt.Sprint("n", i)
		n.Labels, _ = labels.ConvertSelectorToLabelsMap(text)
		nodes = append(nodes, n)
	}
	objects := view.Objects{}
	for _, text := range hyperNodes {
		h := &volcano.HyperNode{}
		if err := yaml.UnmarshalStrict([]byte(text), h); err != nil {
			t.Fatal(err)
		}
		objects[plan.HyperNodes.Resource] = append(objects[plan.HyperNodes.Resource], h)
	}
	return NewMap(view.Of(t, []plan.Watch{{Resource: plan.HyperNodes.Resource}}, objects), nodes)
}

func describe(l *Ladder) (steps string) {
	for _, level := range l.Steps() {
		steps += fmt.Sprintf("%s %v %v; ", ShortName(level.Name), level.Domains, level.Of)
	}
	return strings.TrimSuffix(steps, "; ")
}

func TestLaddersOfLabels(t *testing.T) {
	const zone, layer = "topology.kubernetes.io/zone=z,", "topology.k8s.aws/network-node-layer-"
	m := mapOf(t, []string{
		zone + layer + "1=a," + layer + "2=r,row=1",
		zone + layer + "1=b," + layer + "2=r,row=1",
		zone + "kubernetes.io/hostname=h",
	})
	const racks = "network-node-layer-2 [z/a/r z/b/r] [0 1 -1]"
	const all = racks + "; network-node-layer-1 [z/a z/b] [0 1 -1]; zone [z] [0 0 0]"
	for want, rule := range map[string]v1alpha1.TopologyRule{
		all:                              {Label: layer + "2"},
		racks:                            {Required: true, Tier: new(int32(1))},
		"row [1] [0 0 -1]":               {Label: "row"},
		"zone [z] [0 0 0]":               {Required: true, TierName: corev1.LabelTopologyZone},
		"hostname [h] [-1 -1 0]; " + all: {Label: corev1.LabelHostname},
	} {
		if got := describe(m.LadderOf(rule)); got != want {
			t.Errorf("%+v goes by\n%s, want\n%s", rule, got, want)
		}
	}
}

func hyperNode(name string, tier int, members string) string {
	return fmt.Sprintf("{metadata: {name: %s}, spec: {tier: %d, members: [%s]}}", name, tier, members)
}

func TestOnlyTheBrokenHyperNodesAreLeftOut(t *testing.T) {
	const child = "{type: HyperNode, selector: {exactMatch: {name: %s}}}"
	m := mapOf(t, []string{"", "", "rack=2", "", "", ""},
		hyperNode("pattern", 1, "{type: Node, selector: {regexMatch: {pattern: '[01]$'}}}"),
		hyperNode("label", 1, "{type: Node, selector: {labelMatch: {matchLabels: {rack: '2'}}}}"),
		hyperNode("empty", 1, "{type: Node, selector: {labelMatch: {}}}"),
		hyperNode("typo", 1, "{type: Node, selector: {regexMatch: {pattern: 'n3('}}}"),
		hyperNode("loop", 1, fmt.Sprintf(child, "spine")),
		hyperNode("spine", 2, fmt.Sprintf(child+","+child+","+child, "pattern", "loop", "missing")),
		hyperNode("one", 2, fmt.Sprintf(child, "label")),
		hyperNode("other", 2, fmt.Sprintf(child, "label")),
	)
	const want = "tier 1 [label pattern] [1 1 0 -1 -1 -1]; tier 2 [spine] [0 0 -1 -1 -1 -1]"
	if got := describe(m.LadderOf(v1alpha1.TopologyRule{Required: true, Tier: new(int32(2))})); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	causes := map[string]string{
		"loop":  "is spine, whose tier 2 is not below its own",
		"one":   "shares the node n2 with other",
		"other": "shares the node n2 with one",
		"typo":  "spec.members[0] has a bad pattern",
	}
	faults := m.Faults()
	for _, fault := range faults {
		if len(faults) != len(causes) || causes[fault.HyperNode] == "" ||
			!strings.Contains(fault.Cause, causes[fault.HyperNode]) {
			t.Errorf("of %d faults, one is %s", len(faults), fault)
		}
	}
	if len(faults) == 0 || !m.LadderOf(v1alpha1.TopologyRule{Required: true, Tier: new(int32(3))}).Open {
		t.Error("there is no fault, or the tier above the highest is not the whole cluster")
	}
}

func TestAnnotationsThatMakeNoSenseAreNamed(t *testing.T) {
	for want, annotations := range map[string]map[string]string{
		"required-topology cannot go with": {requiredKey: "rack", preferredKey: "rack"},
		`names the level "a b"`:            {preferredKey: "a b"},
		`names the level ""`:               {requiredKey: ""},
		"neither true nor false":           {unconstrainedKey: "maybe"},
		"needs a required or a preferred":  {groupKey: "g"},
		"slice-size beside it":             {sliceLevelKey: "rack"},
		"slice-required-topology beside":   {sliceSizeKey: "2"},
		"not a number of pods":             {sliceLevelKey: "rack", sliceSizeKey: "two"},
		"not a JSON list":                  {slicingsKey: "rack"},
		"divide the one before":            {slicingsKey: `[{"topology":"a","size":4}, {"topology":"b","size":3}]`},
		"longer than":                      {requiredKey: strings.Repeat("a", 1<<20)},
	} {
		if _, err := FromAnnotations("w", annotations); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestNestedSlicesComeWidestFirst(t *testing.T) {
	rules, err := FromAnnotations("w", map[string]string{
		preferredKey: "zone",
		slicingsKey:  `[{"topology": "block", "size": 8}, {"topology": "rack", "size": 2}]`,
	})
	const want = "[{set/w 0 false zone <nil> } {slices-1/w 8 true block <nil> } {slices-2/w 2 true rack <nil> }]"
	if got := fmt.Sprint(rules); err != nil || got != want {
		t.Errorf("got %s and %v", got, err)
	}
}
