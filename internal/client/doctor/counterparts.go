package doctor

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/schedule/queues"
)

// volcanoConfiguration is what matters here of the file that Volcano's scheduler reads.
type volcanoConfiguration struct {
	// Actions are separated by commas.
	Actions string
	Tiers   []struct {
		Plugins []struct {
			Name string
		}
	}
}

// counterpart says what Muster has for some of Volcano's actions or plugins.
type counterpart struct {
	level Level
	text  string
}

// alwaysOn are the actions and plugins whose work Muster does with no setting.
var alwaysOn = sets.New(
	"enqueue", "allocate", "backfill",
	"binpack", "capacity", "conformance", "gang", "nodegroup", "predicates", "priority", "proportion", "resourcequota",
)

// evictions has, for each action that evicts, the word of muster.dev/evict that allows the same.
var evictions = map[string]string{
	"reclaim":     "reclaim",
	"gangreclaim": "reclaim",
	"preempt":     "preempt",
	"gangpreempt": "preempt",
}

// differences say what Muster does in place of an action or plugin.
var differences = map[string]string{
	"cdp":                    "give queues the annotation " + queues.MinRuntimeAnnotation + " for the same end",
	"deviceshare":            "Muster shares no GPU between pods, and assigns no device",
	"drf":                    "within a queue, Muster goes by priority and then by age",
	"network-topology-aware": "Muster does not place by network topology",
	"nodeorder":              "Muster fills the fullest node first, and does not weigh preferred affinity",
	"numa-aware":             "Muster does not place by NUMA topology",
	"overcommit":             "Muster admits a PodGroup only on room that is free",
	"pdb":                    "Muster's evictions do not consult PodDisruptionBudgets",
	"rescheduling":           "Muster moves no running pod",
	"shuffle":                "Muster moves no running pod",
	"sla":                    "Muster reserves room for the first gang that waits, and reads no waiting time",
	"usage":                  "Muster goes by requests, and not by measured use",
}

// counterpartsOf judges a configuration of Volcano's scheduler, given the cluster's queues.
func counterpartsOf(text string, stored []*scheduling.Queue) (counterparts []counterpart, err error) {
	var configuration volcanoConfiguration
	if err := yaml.Unmarshal([]byte(text), &configuration); err != nil {
		return nil, err
	}
	actions := configuration.actions()
	plugins := configuration.plugins()
	counterparts = append(forEvictions(actions, stored), forProportion(plugins, stored)...)
	var same []string
	judge := func(noun string, names []string) {
		for _, name := range names {
			if alwaysOn.Has(name) {
				same = append(same, name)
			} else if evictions[name] == "" {
				counterparts = append(counterparts, differenceOf(noun, name))
			}
		}
	}
	judge("action", actions)
	judge("plugin", plugins)
	if len(same) > 0 {
		text := "Muster needs no setting for Volcano's " + strings.Join(same, ", ")
		counterparts = append(counterparts, counterpart{level: OK, text: text})
	}
	return counterparts, nil
}

func (c volcanoConfiguration) actions() []string {
	names := sets.New[string]()
	for name := range strings.SplitSeq(c.Actions, ",") {
		names.Insert(strings.TrimSpace(name))
	}
	return sets.List(names.Delete(""))
}

func (c volcanoConfiguration) plugins() []string {
	names := sets.New[string]()
	for _, tier := range c.Tiers {
		for _, plugin := range tier.Plugins {
			names.Insert(plugin.Name)
		}
	}
	return sets.List(names)
}

func differenceOf(noun, name string) counterpart {
	difference, known := differences[name]
	if !known {
		difference = "Muster has nothing like it"
	}
	return counterpart{level: Warning, text: fmt.Sprintf("Volcano has the %s %q; %s", noun, name, difference)}
}

// forEvictions goes by the root, since Volcano's actions hold for all queues. It keeps what the root already allows.
func forEvictions(actions []string, stored []*scheduling.Queue) []counterpart {
	evicting := slices.DeleteFunc(slices.Clone(actions), func(action string) bool { return evictions[action] == "" })
	if len(evicting) == 0 {
		return nil
	}
	root := queues.NewTree(stored).Root
	allowed := map[string]bool{"reclaim": root.AllowsReclaim, "preempt": root.AllowsPreempt}
	missing := false
	for _, action := range evicting {
		missing = missing || !allowed[evictions[action]]
		allowed[evictions[action]] = true
	}
	words := slices.DeleteFunc([]string{"reclaim", "preempt"}, func(word string) bool { return !allowed[word] })
	annotation := queues.EvictAnnotation + "=" + strings.Join(words, ",")
	evicts := "Volcano evicts by " + strings.Join(evicting, " and ")
	if !missing {
		return []counterpart{{level: OK, text: evicts + ", and the queue root has " + annotation}}
	}
	const remedy = "%s; for Muster to do the same, run 'kubectl annotate --overwrite queue root %s'"
	return []counterpart{{level: Warning, text: fmt.Sprintf(remedy, evicts, annotation)}}
}

// forProportion finds the queues whose share changes, since that plugin goes by weights alone.
func forProportion(plugins []string, stored []*scheduling.Queue) []counterpart {
	var changed sample
	for _, q := range stored {
		hasParent := q.Spec.Parent != "" && q.Spec.Parent != queues.Root
		if q.Name != queues.Root && (len(q.Spec.Deserved) > 0 || hasParent) {
			changed.add(q.Name)
		}
	}
	if changed.count == 0 || !slices.Contains(plugins, "proportion") {
		return nil
	}
	const text = `Volcano's plugin "proportion" ignores spec.deserved and spec.parent, ` +
		"which Muster honours in these queues: "
	return []counterpart{{level: Warning, text: text + changed.String()}}
}
