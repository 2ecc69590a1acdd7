package doctor

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/admission"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/queues"
)

func (e *examination) queues(ctx context.Context) error {
	stored, err := restapi.List(ctx, e.API, plan.Queues, metav1.NamespaceAll)
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	before := len(e.findings)
	tree := queues.NewTree(stored)
	guarantees := false
	for _, obj := range stored {
		node := tree.Find(obj.Name)
		guarantees = guarantees || len(node.Guarantee) > 0
		for _, problem := range admission.ProblemsOf(obj, node) {
			e.found(levelOf(node), "the queue %s: %s", obj.Name, problem)
		}
		for _, field := range admission.IgnoredFields(obj) {
			e.found(
				Warning,
				"the queue %s has %s, which Muster does not honour: %s",
				obj.Name,
				field.Path,
				field.Because,
			)
		}
	}
	// Only a guarantee is worth a list of all pods.
	if guarantees {
		e.guarantees(ctx)
	}
	e.slips(ctx, stored)
	e.defaultQueues(ctx, tree)
	if len(e.findings) == before {
		e.found(OK, "all %d queues are served as written", len(stored))
	}
	return nil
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
			e.found(Warning, "the queue %s: %s", q.Name, clause)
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
