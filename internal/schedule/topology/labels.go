package topology

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// RackLabel is the one level of a fabric for clusters that have no other, such as a local one.
const RackLabel = "muster.dev/rack"

// fabrics has the labels by which each cloud or labeller describes its network, the closest first.
var fabrics = [][]string{
	{machineLabel, "cloud.google.com/gce-topology-subblock", "cloud.google.com/gce-topology-block"},
	{
		"topology.k8s.aws/network-node-layer-4",
		"topology.k8s.aws/network-node-layer-3",
		"topology.k8s.aws/network-node-layer-2",
		"topology.k8s.aws/network-node-layer-1",
	},
	{
		"fabric.topograph.run/tier-0",
		"fabric.topograph.run/tier-1",
		"fabric.topograph.run/tier-2",
		"fabric.topograph.run/tier-3",
	},
	{"network.topology.nvidia.com/leaf", "network.topology.nvidia.com/spine", "network.topology.nvidia.com/core"},
	{RackLabel},
}

// machineLabel names a physical machine, which is too small to count as a tier.
const machineLabel = "cloud.google.com/gce-topology-host"

var (
	fabricLabels = slices.Concat(fabrics...)
	geography    = []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion}
	// accelerators nest in each other, and need not follow the switches.
	accelerators = []string{"accelerator.topograph.run/sub-domain", "accelerator.topograph.run/domain"}
)

// widerThan returns the well-known labels in whose domains those of a label lie, the closest first.
func widerThan(key string) []string {
	for _, fabric := range fabrics {
		if i := slices.Index(fabric, key); i >= 0 {
			return slices.Concat(fabric[i+1:], geography)
		}
	}
	for _, family := range [][]string{geography, accelerators} {
		if i := slices.Index(family, key); i >= 0 {
			return family[i+1:]
		}
	}
	return nil
}

// closerThan returns the labels that may divide the domains of a label, the closest first.
func (m *Map) closerThan(key string) []string {
	for _, family := range slices.Concat(fabrics, [][]string{accelerators}) {
		if i := slices.Index(family, key); i >= 0 {
			return family[:i]
		}
	}
	if key == corev1.LabelTopologyZone {
		return m.fabric()
	}
	return append(slices.Clip(m.fabric()), corev1.LabelTopologyZone)
}

// fabric returns the first of which some node has a label, or nil.
func (m *Map) fabric() []string {
	for _, fabric := range fabrics {
		if slices.ContainsFunc(fabric, m.carries) {
			return fabric
		}
	}
	return nil
}

func (m *Map) carries(key string) bool {
	carried, known := m.carried[key]
	if !known {
		carried = slices.ContainsFunc(m.nodes, func(n *corev1.Node) bool { return n.Labels[key] != "" })
		m.carried[key] = carried
	}
	return carried
}

// levelsOf leaves out the labels that no node has.
func (m *Map) levelsOf(keys []string) (levels []*Level) {
	for _, key := range keys {
		if m.carries(key) {
			levels = append(levels, m.byLabel(key))
		}
	}
	return levels
}

// byLabel tells equal values apart by the wider labels, since rack-1 in two blocks is two racks.
func (m *Map) byLabel(key string) *Level {
	if level := m.labelled[key]; level != nil {
		return level
	}
	path := slices.DeleteFunc(slices.Clone(widerThan(key)), func(wider string) bool { return !m.carries(wider) })
	slices.Reverse(path)
	names := make([]string, len(m.nodes))
	known := map[string]string{}
	var name []byte
	for i, n := range m.nodes {
		value := n.Labels[key]
		if value == "" {
			continue
		}
		name = name[:0]
		for _, wider := range path {
			name = append(name, n.Labels[wider]...)
			name = append(name, '/')
		}
		name = append(name, value...)
		// Each domain has many nodes, and its name is made once.
		names[i] = known[string(name)]
		if names[i] == "" {
			names[i] = string(name)
			known[names[i]] = names[i]
		}
	}
	m.labelled[key] = newLevel(key, names)
	return m.labelled[key]
}

// RackLabelOf returns the label that best stands for a rack on a node, or "".
func RackLabelOf(n *corev1.Node) (best string) {
	for _, key := range fabricLabels {
		if key != machineLabel && n.Labels[key] != "" {
			return key
		}
	}
	for key := range n.Labels {
		if strings.HasSuffix(key, "rack") {
			best = max(best, key)
		}
	}
	return best
}
