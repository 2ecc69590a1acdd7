package audit

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	topology "volcano.sh/apis/pkg/apis/topology/v1alpha1"
)

// level is how close two nodes must be: by a label, or else under one HyperNode of a tier, or of one below.
type level struct {
	label, tierName string
	tier            int
}

// site is a node as it was at some time. Its labels are nil if it did not exist.
type site struct {
	name   string
	labels labels.Set
}

// hyperNodes is all of them at one moment, by name.
type hyperNodes map[string]*topology.HyperNode

// network is what the history has shown of the nodes' labels and of the HyperNodes.
type network struct {
	labels map[string]*revisions[labels.Set]
	hyper  revisions[hyperNodes]
}

func newNetwork() *network {
	return &network{labels: map[string]*revisions[labels.Set]{}, hyper: startingAt(hyperNodes{})}
}

func (n *network) observe(w *Write) {
	switch obj := w.Object.(type) {
	case *corev1.Node:
		if n.labels[obj.Name] == nil {
			n.labels[obj.Name] = new(startingAt(labels.Set(nil)))
		}
		current := labels.Merge(obj.Labels, nil)
		if w.Change == Removed {
			current = nil
		}
		equal := func(a, b labels.Set) bool { return (a == nil) == (b == nil) && maps.Equal(a, b) }
		n.labels[obj.Name].replace(current, w.At, equal)
	case *topology.HyperNode:
		next := maps.Clone(n.hyper.current())
		next[obj.Name] = obj
		if w.Change == Removed {
			delete(next, obj.Name)
		}
		n.hyper.replace(next, w.At, never)
	}
}

// sitesSince has the newest first.
func (n *network) sitesSince(node string, t time.Time) (sites []site) {
	if n.labels[node] == nil {
		return []site{{name: node}}
	}
	for _, set := range slices.Backward(n.labels[node].since(t)) {
		sites = append(sites, site{name: node, labels: set})
	}
	return sites
}

// wasAbsentSince reports whether a node has been deleted, and may have been missing at any moment since a time.
// Nothing runs on such a node.
func (n *network) wasAbsentSince(node string, t time.Time) bool {
	history := n.labels[node]
	if history == nil {
		return true
	}
	// Every node starts out absent, and that does not count.
	recent := history.since(t)
	recent = recent[max(0, len(recent)+1-len(history.values)):]
	return slices.ContainsFunc(recent, func(set labels.Set) bool { return set == nil })
}

// wereClose reports whether two nodes shared a domain at any moment since a time.
func (n *network) wereClose(node, other string, l level, since time.Time) bool {
	for _, all := range slices.Backward(n.hyper.since(since)) {
		seen := cluster{network: n, hyperNodes: all, since: since}
		for _, a := range n.sitesSince(node, since) {
			if slices.ContainsFunc(n.sitesSince(other, since), func(b site) bool { return seen.join(a, b, l) }) {
				return true
			}
		}
	}
	return false
}

// cluster is some HyperNodes, over the nodes as they have been since a time.
type cluster struct {
	*network
	hyperNodes
	since time.Time
}

// join reports whether two nodes are in one domain.
func (c cluster) join(a, b site, l level) bool {
	if l.label != "" {
		return shareLabel(a, b, l.label)
	}
	limit := l.tier
	highest := -1
	named := false
	for _, h := range c.hyperNodes {
		highest = max(highest, h.Spec.Tier)
		if l.tierName != "" && h.Spec.TierName == l.tierName {
			named = true
			limit = max(limit, h.Spec.Tier)
		}
	}
	if l.tierName != "" && !named {
		return shareLabel(a, b, l.tierName)
	}
	for _, h := range c.hyperNodes {
		if h.Spec.Tier <= limit && c.has(h, a) && c.has(h, b) {
			return true
		}
	}
	// The controller may have seen the nodes as they were at first, or as they are now.
	for _, sites := range c.firstAndLastSites() {
		usable := c.anyUsable(sites)
		if (usable && limit > highest) || (!usable && shareTierOfLabels(a, b, limit, sites)) {
			return true
		}
	}
	return false
}

func (c cluster) firstAndLastSites() (both [2][]site) {
	for name := range c.labels {
		sites := c.sitesSince(name, c.since)
		both[0] = append(both[0], sites[0])
		both[1] = append(both[1], sites[len(sites)-1])
	}
	return both
}

// anyUsable reports whether some HyperNode has nodes, and shares none with another of its tier.
func (all hyperNodes) anyUsable(sites []site) bool {
	for _, h := range all {
		own := those(sites, func(s site) bool { return s.labels != nil && all.has(h, s) })
		shared := false
		for _, other := range all {
			isPeer := other != h && other.Spec.Tier == h.Spec.Tier
			shared = shared || (isPeer && slices.ContainsFunc(own, func(s site) bool { return all.has(other, s) }))
		}
		if len(own) > 0 && !shared {
			return true
		}
	}
	return false
}

func (all hyperNodes) has(h *topology.HyperNode, node site) bool {
	return slices.ContainsFunc(h.Spec.Members, func(member topology.MemberSpec) bool {
		selector := member.Selector
		switch {
		case member.Type == topology.MemberTypeHyperNode && selector.ExactMatch != nil:
			child := all[selector.ExactMatch.Name]
			return child != nil && child.Spec.Tier < h.Spec.Tier && all.has(child, node)
		case selector.ExactMatch != nil:
			return selector.ExactMatch.Name == node.name
		case selector.RegexMatch != nil:
			matches, _ := regexp.MatchString(selector.RegexMatch.Pattern, node.name)
			return matches
		default:
			parsed, err := metav1.LabelSelectorAsSelector(selector.LabelMatch)
			return err == nil && !parsed.Empty() && parsed.Matches(node.labels)
		}
	})
}

// nestedLabels has the well-known ones, the widest first. A node has those of one fabric at most.
var nestedLabels = []string{
	corev1.LabelTopologyRegion,
	corev1.LabelTopologyZone,
	"cloud.google.com/gce-topology-block",
	"cloud.google.com/gce-topology-subblock",
	"topology.k8s.aws/network-node-layer-1",
	"topology.k8s.aws/network-node-layer-2",
	"topology.k8s.aws/network-node-layer-3",
	"topology.k8s.aws/network-node-layer-4",
	"fabric.topograph.run/tier-3",
	"fabric.topograph.run/tier-2",
	"fabric.topograph.run/tier-1",
	"fabric.topograph.run/tier-0",
	"network.topology.nvidia.com/core",
	"network.topology.nvidia.com/spine",
	"network.topology.nvidia.com/leaf",
	"muster.dev/rack",
}

// shareLabel knows that one value in two zones, or in two wider domains of its own fabric, names two domains.
func shareLabel(a, b site, key string) bool {
	differs := func(key string) bool { return a.labels[key] != b.labels[key] }
	vendor, _, _ := strings.Cut(key, "/")
	for i, wider := range nestedLabels[:max(0, slices.Index(nestedLabels, key))] {
		if (i < regionAndZone || strings.HasPrefix(wider, vendor)) && differs(wider) {
			return false
		}
	}
	return a.labels[key] != "" && !differs(key)
}

// regionAndZone is how many of the nested labels belong to no fabric.
const regionAndZone = 2

// shareTierOfLabels counts the well-known labels of a cluster's nodes as the tiers from 1 up. Above them is the whole
// cluster.
func shareTierOfLabels(a, b site, limit int, sites []site) bool {
	carried := those(nestedLabels, func(key string) bool {
		return slices.ContainsFunc(sites, func(s site) bool { return s.labels[key] != "" })
	})
	if limit > len(carried) {
		return len(carried) > 0
	}
	return slices.ContainsFunc(carried[len(carried)-limit:], func(key string) bool { return shareLabel(a, b, key) })
}
