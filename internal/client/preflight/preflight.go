// Package preflight finds, before any pod starts, everything that would keep the input from running.
package preflight

import (
	"context"
	"fmt"
	"slices"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/local/profile"
)

// Target is where the pods would run.
type Target struct {
	Client *submit.Client
	Local  bool
	// Options and Host are those of a local cluster.
	profile.Options
	Host profile.HostView
}

// Findings are the results of a preflight.
type Findings struct {
	Obstacles []manifest.Obstacle
	// Warnings are about what will run, though not quite as written.
	Warnings []manifest.Obstacle
}

type check struct {
	Target
	Findings
	items []submit.Item
}

// Run checks the items. It changes nothing on the cluster, and fails only if the cluster does.
func Run(ctx context.Context, target Target, items []submit.Item) (Findings, error) {
	c := &check{Target: target, items: items}
	c.checkDuplicates()
	for _, item := range items {
		if err := c.checkWithServer(ctx, item); err != nil {
			return Findings{}, fmt.Errorf("check %s: %w", item.Source.Title(), err)
		}
		c.checkRules(item)
		for _, set := range jobs.PodSetsOf(item.Object) {
			if err := c.checkReferences(ctx, item, set); err != nil {
				return Findings{}, fmt.Errorf("check %s: %w", item.Source.Title(), err)
			}
			c.checkSample(ctx, item, set)
			c.checkRunnable(item, set)
		}
		if kind := item.Object.GetKind(); c.Local &&
			slices.Contains([]string{"Deployment", "StatefulSet", "ReplicaSet"}, kind) {
			c.Warnings = append(
				c.Warnings,
				item.Source.Obstacle(
					"",
					"the local cluster stores a "+kind+" but starts no pods for it",
					"Use a Pod or a DaemonSet.",
				),
			)
		}
	}
	return c.Findings, nil
}

func (c *check) refuse(obstacle manifest.Obstacle) {
	if !slices.Contains(c.Obstacles, obstacle) {
		c.Obstacles = append(c.Obstacles, obstacle)
	}
}

// checkDuplicates covers only jobs. For other objects the last one wins, as with kubectl apply.
func (c *check) checkDuplicates() {
	type identity struct {
		kind            *workload.Kind
		namespace, name string
	}
	first := map[identity]manifest.Place{}
	for _, item := range c.items {
		id := identity{kind: item.Kind, namespace: item.Object.GetNamespace(), name: item.Object.GetName()}
		if place, seen := first[id]; seen {
			c.refuse(
				item.Obstacle(
					"metadata.name",
					"is also the name of the job at "+place.String(),
					"Rename one of them, or use generateName.",
				),
			)
		} else if id.kind != nil && id.name != "" {
			first[id] = item.Source.Place
		}
	}
}
