package preflight

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/client/spelling"
	"muster.dev/muster/internal/schedule/topology"
)

const (
	keyDomain   = "muster.dev"
	labels      = "labels"
	annotations = "annotations"
	podHolder   = "Pod"
)

// setting is a label or annotation that users write.
type setting struct {
	section string
	// holders are the kinds on which Muster reads it.
	holders []string
	// home says where it belongs.
	home string
	// perContainer is set if a dot and the name of a container may follow.
	perContainer bool
}

var (
	onNamespace = setting{section: labels, holders: []string{"Namespace"}, home: "the labels of a Namespace"}
	onQueue     = setting{section: annotations, holders: []string{"Queue"}, home: "the annotations of a Queue"}
	onPod       = setting{
		section:      annotations,
		holders:      []string{podHolder},
		home:         "the annotations of a pod template",
		perContainer: true,
	}
	ofTopology = setting{
		section: annotations,
		holders: []string{podHolder, "LoadTest"},
		home:    "the annotations of a pod template, or of a LoadTest itself",
	}
)

// settings are by the name that follows the domain.
var settings = map[string]setting{
	"queue": {
		section: labels,
		holders: []string{"Job", "JobSet", "LoadTest"},
		home:    "the labels of a Job, JobSet or LoadTest itself; a Volcano Job has spec.queue",
	},
	"submit-after": {
		section: annotations,
		holders: []string{"Job", "Volcano Job", "LoadTest", "JobFlow", "JobSet"},
		home:    "the annotations of the job itself",
	},
	"default-queue":            onNamespace,
	"manage":                   onNamespace,
	"evict":                    onQueue,
	"min-runtime":              onQueue,
	"namespaces":               onQueue,
	"autoscale":                onQueue,
	"autoscale-deadline":       onQueue,
	"rack":                     {section: labels, holders: []string{"Node"}, home: "the labels of a Node"},
	"simulate-duration":        onPod,
	"simulate-exit-codes":      onPod,
	"simulate-admission-error": {section: annotations, holders: []string{"Node"}, home: "the annotations of a Node"},
}

// records are the keys that Muster writes, which an object that was copied from a cluster may have.
var records = strings.Fields(`
	attempt command defaults-hash evicted-for fence fenced-for group-owner guard implicit leader ledger local-node
	made-for-job node-info nodes pinned-at pinned-to problems recalled scheduler-name seat spec-hash stopped unreadable
	worker-addresses cause expiry-withheld gang-owner made-for start-withheld fitted-domain hard-topology placeholder
	placeholder-for placeholder-set`)

// key is a label or annotation of the input.
type key struct {
	name, value string
	// field is the path of its section.
	field, section string
	// holder is "" for a kind that Muster does not read, whose own controller may pass the key on.
	holder string
}

// keyWarnings reports the labels and annotations that are meant for Muster, and that it would not read.
func keyWarnings(obj manifest.Object) (warnings []manifest.Obstacle) {
	keys := keysOf(obj)
	for _, k := range keys {
		if problem, remedy := k.judge(keys); problem != "" {
			warnings = append(warnings, obj.Obstacle(k.field+"."+k.name, problem, remedy))
		}
	}
	return warnings
}

// judge takes all keys of the object. A copy in the wrong place does no harm beside one in the right place.
func (k key) judge(all []key) (problem, remedy string) {
	s, known := k.setting()
	if !known {
		return k.judgeSpelling()
	}
	inPlace := func(other key) bool {
		return other.name == k.name && other.value == k.value && other.section == s.section &&
			slices.Contains(s.holders, other.holder)
	}
	if k.holder == "" || k.isLeftToJobSet() || slices.ContainsFunc(all, inPlace) {
		return "", ""
	}
	return "Muster does not read this key here", fmt.Sprintf("Move it to %s.", s.home)
}

// isLeftToJobSet is true for the misplaced annotations that are among the problems of a set.
func (k key) isLeftToJobSet() bool {
	ofSet := k.holder == "JobSet" || (k.holder == "Job" && strings.HasPrefix(k.field, "spec.replicatedJobs["))
	return ofSet && k.section == annotations && slices.Contains(topology.AnnotationKeys, k.name)
}

func (k key) setting() (s setting, known bool) {
	if slices.Contains(topology.AnnotationKeys, k.name) {
		return ofTopology, true
	}
	name, ours := strings.CutPrefix(k.name, keyDomain+"/")
	name, _, forContainer := strings.Cut(name, ".")
	s, known = settings[name]
	return s, ours && known && (s.perContainer || !forContainer)
}

func (k key) judgeSpelling() (problem, remedy string) {
	const unknown = "Muster does not know this key"
	domain, name := splitKey(k.name)
	meant := spelling.Closest(name, slices.Sorted(maps.Keys(settings)))
	switch meantTopology := topologyKeyLike(name); {
	case domain == keyDomain && slices.Contains(records, name):
		return "", ""
	case meantTopology != "":
		return unknown, fmt.Sprintf("Did you mean %s? It belongs in %s.", meantTopology, ofTopology.home)
	case meant != "" && resemblesOurs(domain):
		return unknown, fmt.Sprintf("Did you mean %s/%s? It belongs in %s.", keyDomain, meant, settings[meant].home)
	case domain == keyDomain:
		return unknown, "Correct or remove it."
	default:
		return "", ""
	}
}

// topologyKeyLike returns the annotation of Kueue that a name is a slip for, under whatever domain, or "".
func topologyKeyLike(name string) string {
	// Kueue and others have a key of this name, for another purpose.
	if name == "pod-group-name" {
		return ""
	}
	byName := map[string]string{}
	for _, known := range topology.AnnotationKeys {
		_, rest := splitKey(known)
		byName[rest] = known
	}
	return byName[spelling.Closest(name, slices.Sorted(maps.Keys(byName)))]
}

// splitKey also takes a dot for the slash.
func splitKey(name string) (domain, rest string) {
	if domain, rest, found := strings.Cut(name, "/"); found {
		return domain, rest
	}
	at := strings.LastIndex(name, ".")
	return name[:max(at, 0)], name[at+1:]
}

// resemblesOurs allows a slip in the first word, and anything after it.
func resemblesOurs(domain string) bool {
	word, _, _ := strings.Cut(domain, ".")
	return spelling.LikeMuster(word)
}
