package preflight

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/spelling"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/queues"
)

// checkQueues judges the tree that the cluster will have once the input is applied.
func (c *check) checkQueues(ctx context.Context) error {
	if !submit.NeedCRDs(c.items) {
		return nil
	}
	stored, err := restapi.List(ctx, c.Client.API, plan.Queues, metav1.NamespaceAll)
	// Without the cluster's queues, a parent that is there would seem to be missing.
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	all := c.queuesAfter(stored)
	after := queues.NewTree(all)
	c.warnOfMissingQueues(all)
	c.warnOfQueues(stored, after)
	c.warnOfJobsInBadQueues(after)
	return nil
}

// warnOfMissingQueues names only the first job, group or namespace that wants each.
func (c *check) warnOfMissingQueues(all []*scheduling.Queue) {
	// The controller makes these two.
	known := sets.New(queues.Root, scheduling.DefaultQueue)
	for _, queue := range all {
		known.Insert(queue.Name)
	}
	warned := sets.New[string]()
	for _, item := range submit.WithSteps(c.items...) {
		name := cmp.Or(jobs.QueueOfJobOrGroup(item.Object), jobs.DefaultQueueOf(item.Object))
		if name != "" && !known.Has(name) && !warned.Has(name) {
			warned.Insert(name)
			remedy := spelling.DidYouMean(name, sets.List(known)) + "Its jobs will wait until the queue is made."
			c.warn(item.Obstacle("", fmt.Sprintf("there is no queue %q", name), remedy))
		}
	}
}

// warnOfQueues reports the problems of the input's queues, and those that they cause for the cluster's.
func (c *check) warnOfQueues(stored []*scheduling.Queue, after *queues.Tree) {
	inInput := map[string]bool{}
	// children has the last queue of the input that names each parent, and under "" the last of all.
	children := map[string]*submit.Item{}
	for _, item := range c.items {
		if queue := jobs.AsQueue(item.Object); queue != nil {
			children[""] = &item
			children[queue.Spec.Parent] = &item
			inInput[queue.Name] = true
			for _, problem := range after.Find(queue.Name).Problems {
				c.warn(item.Obstacle("", problem, "Correct the queue."))
			}
		}
	}
	before := queues.NewTree(stored)
	for _, obj := range stored {
		if len(inInput) > 0 && !inInput[obj.Name] {
			at := cmp.Or(children[obj.Name], children[""])
			c.warnOfNewProblems(*at, before.Find(obj.Name), after.Find(obj.Name))
		}
	}
}

// warnOfJobsInBadQueues names only the first job of each queue.
func (c *check) warnOfJobsInBadQueues(tree *queues.Tree) {
	warned := map[*queues.Queue]bool{}
	for _, item := range submit.WithSteps(c.items...) {
		node := tree.Find(jobs.QueueOfJobOrGroup(item.Object))
		if node != nil && node.Obstacle.Reason == tracking.BadQueue && !warned[node] {
			warned[node] = true
			c.warn(
				item.Obstacle("", "it "+node.Obstacle.Message, "The queue's jobs will wait until that is corrected."),
			)
		}
	}
}

func (c *check) warnOfNewProblems(at submit.Item, before, after *queues.Queue) {
	for _, problem := range after.Problems {
		if !slices.Contains(before.Problems, problem) {
			text := "the input's queues give the cluster's queue " + after.Name + " a problem: " + problem
			c.warn(at.Obstacle("", text, "Correct one of the queues."))
		}
	}
}

func (c *check) queuesAfter(stored []*scheduling.Queue) []*scheduling.Queue {
	byName := map[string]*scheduling.Queue{}
	if c.Local {
		// The controller has yet to make the default queue, and a local run makes those that are named.
		byName[scheduling.DefaultQueue] = emptyQueue(scheduling.DefaultQueue)
		for _, item := range submit.WithSteps(c.items...) {
			if name := cmp.Or(jobs.QueueOf(item.Object), jobs.DefaultQueueOf(item.Object)); name != "" {
				byName[name] = emptyQueue(name)
			}
		}
	}
	for _, obj := range stored {
		byName[obj.Name] = obj
	}
	for _, item := range c.items {
		if obj := jobs.AsQueue(item.Object); obj != nil {
			byName[obj.Name] = obj
		}
	}
	return slices.Collect(maps.Values(byName))
}

func emptyQueue(name string) *scheduling.Queue {
	return &scheduling.Queue{ObjectMeta: metav1.ObjectMeta{Name: name}}
}
