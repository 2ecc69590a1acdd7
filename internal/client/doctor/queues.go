package doctor

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/admission"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/queues"
)

func (e *examination) queues(ctx context.Context) error {
	if e.choice.Presence == nil || e.choice.Presence(plan.Queues.Resource) == plan.Absent {
		return nil
	}
	stored, err := e.storedQueues()
	if err != nil {
		return err
	}
	tree := queues.NewTree(stored)
	guarantees := false
	for _, obj := range stored {
		node := tree.Find(obj.Name)
		guarantees = guarantees || len(node.Guarantee) > 0
		for _, problem := range admission.ProblemsOf(obj, node) {
			e.foundInQueue(levelOf(node), obj.Name, problem)
		}
		for _, field := range admission.IgnoredFields(obj) {
			const ignored = "the queue %s has %s, which Muster does not honour: %s"
			e.foundFor(field.Path, Warning, ignored, obj.Name, field.Path, field.Because)
		}
	}
	// Only a guarantee is worth a list of all pods. Before Muster is there, they would all count against it.
	if guarantees && e.deployment != absent {
		e.guarantees(ctx)
	}
	e.slips(ctx, stored)
	e.defaultQueues(ctx, tree)
	err = e.each(ctx, collectionOf(plan.Queues.Resource), metav1.ListOptions{}, func(obj *unstructured.Unstructured) {
		e.unknownFields("the queue "+obj.GetName(), obj, plan.Queues.Resource)
	})
	if err == nil && e.allWell() {
		e.found(OK, "all %d queues are served as written", len(stored))
	}
	return err
}

// foundInQueue takes a clause that begins with the field that it is about.
func (e *examination) foundInQueue(level Level, queue, clause string) {
	field, _, _ := strings.Cut(clause, " ")
	e.foundFor(field, level, "the queue %s: %s", queue, clause)
}

// levelOf is Problem if a fault keeps the queue from admitting anything.
func levelOf(node *queues.Queue) Level {
	if reason := node.Obstacle.Reason; reason == tracking.BadQueue || reason == tracking.NoQueue {
		return Problem
	}
	return Warning
}

func (e *examination) guarantees(ctx context.Context) {
	overview, err := jobs.ReadOverview(ctx, e.API)
	if err != nil {
		e.found(Warning, "cannot check the guarantees: %v", err)
		return
	}
	for _, unread := range overview.Unread {
		e.found(Warning, "cannot check the guarantees without %s", unread)
	}
	for _, q := range overview.Queues {
		for _, clause := range q.UnkeptGuarantees() {
			e.foundInQueue(Warning, q.Name, clause)
		}
	}
}

func (e *examination) defaultQueues(ctx context.Context, tree *queues.Tree) {
	options := metav1.ListOptions{LabelSelector: gang.DefaultQueueLabel}
	namespaces, err := e.Typed.CoreV1().Namespaces().List(ctx, options)
	if err != nil {
		e.found(Warning, "cannot check the namespaces' %s: %v", gang.DefaultQueueLabel, err)
		return
	}
	for _, namespace := range namespaces.Items {
		name := namespace.Labels[gang.DefaultQueueLabel]
		const waits = "%s of the namespace %s names the queue %s, which %s, so its new jobs wait"
		switch node := tree.Find(name); {
		case node == nil && name != "":
			e.found(Problem, waits, gang.DefaultQueueLabel, namespace.Name, name, "does not exist")
		case node != nil && node.Namespaces != nil && !node.Namespaces.Matches(labels.Set(namespace.Labels)):
			e.found(Problem, waits, gang.DefaultQueueLabel, namespace.Name, name, "is not for that namespace")
		}
	}
}
