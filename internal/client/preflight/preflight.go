// Package preflight finds, before any pod starts, everything that would keep the input from running.
package preflight

import (
	"context"
	"errors"
	"fmt"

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
	// Namespace is the one that the user has asked for by a flag, if any.
	Namespace string
	// Options and Host are those of a local cluster.
	profile.Options
	Host profile.HostView
	// Pull is set if containers run in their images.
	Pull profile.PullFunc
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
	// refused has the obstacles in Findings, since several checks can find the same one.
	refused map[manifest.Obstacle]bool
}

// Run checks the items. It changes nothing on the cluster, and fails only if the cluster does.
func Run(ctx context.Context, target Target, items []submit.Item) (Findings, error) {
	c := &check{Target: target, items: items, refused: map[manifest.Obstacle]bool{}}
	c.checkDuplicates()
	c.checkCluster(ctx)
	for _, item := range items {
		if err := c.checkItem(ctx, item); err != nil {
			return Findings{}, fmt.Errorf("check %s: %w", item.Source.Title(), err)
		}
	}
	c.checkOperatorJobs()
	if err := c.checkQueues(ctx); err != nil {
		return Findings{}, fmt.Errorf("check the queues: %w", err)
	}
	err := c.checkImages(ctx)
	return c.Findings, err
}

func (c *check) checkItem(ctx context.Context, item submit.Item) error {
	if err := c.checkWithServer(ctx, item); err != nil {
		return err
	}
	c.checkRules(item)
	c.checkSampleJobs(ctx, item)
	c.Warnings = append(c.Warnings, keyWarnings(item.Source)...)
	c.checkService(item)
	return errors.Join(c.checkPods(ctx, item), c.checkSteps(ctx, item))
}

func (c *check) checkPods(ctx context.Context, item submit.Item) error {
	defer c.excuseReplicas(item, len(c.Obstacles))
	for _, set := range jobs.PodSetsOf(item.Object) {
		if err := c.checkReferences(ctx, item, set); err != nil {
			return err
		}
		c.checkSample(ctx, item, set)
		c.checkRunnable(item, set)
	}
	return nil
}

func (c *check) refuse(obstacle manifest.Obstacle) {
	if !c.refused[obstacle] {
		c.refused[obstacle] = true
		c.Obstacles = append(c.Obstacles, obstacle)
	}
}

func (c *check) warn(warning manifest.Obstacle) { c.Warnings = append(c.Warnings, warning) }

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
			problem := "is also the name of the job at " + place.String()
			c.refuse(item.Obstacle("metadata.name", problem, "Rename one of them, or use generateName."))
		} else if id.kind != nil && id.name != "" {
			first[id] = item.Source.Place
		}
	}
}
