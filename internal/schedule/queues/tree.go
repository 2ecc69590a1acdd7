// Package queues turns Volcano's Queues into a tree, and works out what each is entitled to.
package queues

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/tracking"
)

// Root is the name of the queue that is the parent of all which name none.
const Root = "root"

// Tree is all queues. It never changes.
type Tree struct {
	// Root is there even if its object is not.
	Root *Queue
	// Detached are the queues with no way to the root, by name. Each has an obstacle, and no parent or child.
	Detached []*Queue
	byName   map[string]*Queue
}

// Queue is a node of the tree.
type Queue struct {
	Name   string
	Parent *Queue
	// Children are in the order of their names.
	Children []*Queue
	// Own stands for the gangs of the root or of a parent, which share with its children as one more child would.
	// It has the name of that queue, and no amounts.
	Own *Queue
	Rules
	// Problems say what is wrong with the queue's object, and what comes of that. Each is a clause that names a field.
	Problems []string
}

// NewTree accepts any queues. A bad one has Problems, and affects only its own subtree.
func NewTree(objects []*scheduling.Queue) *Tree {
	objects = slices.Clone(objects)
	slices.SortFunc(objects, func(a, b *scheduling.Queue) int { return cmp.Compare(a.Name, b.Name) })
	root := &scheduling.Queue{ObjectMeta: metav1.ObjectMeta{Name: Root}}
	children := map[string][]*scheduling.Queue{}
	parents := map[string]string{}
	for _, obj := range objects {
		if obj.Name == Root {
			root = obj
			continue
		}
		parent := cmp.Or(obj.Spec.Parent, Root)
		parents[obj.Name] = parent
		children[parent] = append(children[parent], obj)
	}
	t := &Tree{byName: make(map[string]*Queue, len(objects)+1)}
	t.Root = t.attach(root, nil, children)
	for _, obj := range objects {
		if t.byName[obj.Name] == nil {
			t.detach(obj, parents)
		}
	}
	return t
}

func (t *Tree) attach(obj *scheduling.Queue, parent *Queue, children map[string][]*scheduling.Queue) *Queue {
	q := newQueue(obj, parent)
	t.byName[q.Name] = q
	for _, child := range children[q.Name] {
		q.Children = append(q.Children, t.attach(child, q, children))
	}
	if parent == nil || len(q.Children) > 0 {
		q.Own = &Queue{Name: q.Name, Parent: q, Rules: q.forOwnGangs()}
	}
	q.checkSums()
	return q
}

func (t *Tree) detach(obj *scheduling.Queue, parents map[string]string) {
	q := newQueue(obj, nil)
	fault := brokenLink(obj.Name, parents)
	q.report("%s, so the queue admits nothing", fault)
	q.Obstacle = Obstacle{Reason: tracking.BadQueue, Message: fmt.Sprintf("is in the queue %s, and %s", q.Name, fault)}
	q.forbidEvictions()
	t.byName[q.Name] = q
	t.Detached = append(t.Detached, q)
}

// brokenLink follows the parents of a queue that has no way to the root.
func brokenLink(name string, parents map[string]string) string {
	const longestPath = 16
	path := []string{name}
	for len(path) < longestPath {
		last := path[len(path)-1]
		parent := parents[last]
		if _, exists := parents[parent]; !exists {
			return fmt.Sprintf("spec.parent of %s names %q, which does not exist", last, parent)
		}
		if at := slices.Index(path, parent); at >= 0 {
			return "spec.parent makes a cycle: " + strings.Join(append(path[at:], parent), ", ")
		}
		path = append(path, parent)
	}
	return "spec.parent does not lead to " + Root
}

// SharesByWeightAlone reports whether all queues are siblings that have no deserved amounts and no guarantees.
func (t *Tree) SharesByWeightAlone() bool {
	return !slices.ContainsFunc(t.Root.Children, func(q *Queue) bool {
		return len(q.Children)+len(q.Deserved)+len(q.Guarantee) > 0
	})
}

// Find returns nil if there is no such queue.
func (t *Tree) Find(name string) *Queue { return t.byName[name] }

// Members returns those that share the queue's room: its children, and its own gangs if it has a node for them.
func (q *Queue) Members() []*Queue {
	if q.Own == nil {
		return nil
	}
	return append(slices.Clip(q.Children), q.Own)
}

// Leaf returns the node that holds the gangs which name the queue.
func (q *Queue) Leaf() *Queue { return cmp.Or(q.Own, q) }

func (q *Queue) report(format string, args ...any) {
	q.Problems = append(q.Problems, fmt.Sprintf(format, args...))
}
