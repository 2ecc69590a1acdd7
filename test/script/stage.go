package script

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/cronjob"
	"muster.dev/muster/internal/kinds/jobflow"
)

// ErrBadLine means that a line is wrong in itself, and could never succeed.
var ErrBadLine = errors.New("bad line")

// Stage carries out lines. It creates objects in one namespace, unless a line names another.
type Stage struct {
	API       engine.API
	Namespace string
	// ManagedBy is set on the batch/v1 Jobs that scripts make, unless it is empty.
	ManagedBy string
	// Now is the kubelets' clock.
	Now func() time.Time

	*memory
}

// memory is what a stage has seen. Lines name objects without their namespace, so a name is used in only one.
type memory struct {
	mu sync.Mutex
	// objects are sorted by name.
	objects map[*plan.Resource][]plan.Object
	gone    map[types.UID]bool
	// made has every pod that was ever seen, under the names of its first job and of that job's parent.
	made map[string][]*corev1.Pod
	seen map[types.UID]bool
	// commands counts Volcano's Commands, to name them.
	commands int
	// drains has the pods that each drain found on its node.
	drains map[string][]*corev1.Pod
}

// NewStage returns a stage that knows no objects yet.
func NewStage(api engine.API, namespace string, now func() time.Time) *Stage {
	empty := &memory{
		objects: map[*plan.Resource][]plan.Object{},
		gone:    map[types.UID]bool{},
		made:    map[string][]*corev1.Pod{},
		seen:    map[types.UID]bool{},
		drains:  map[string][]*corev1.Pod{},
	}
	return &Stage{API: api, Namespace: namespace, Now: now, memory: empty}
}

type command func(s *Stage, ctx context.Context, line Line) error

var commands = map[string]command{
	"job":              (*Stage).createJob,
	"create":           (*Stage).create,
	"copy":             (*Stage).copyJob,
	"edit":             (*Stage).edit,
	"patch":            (*Stage).patch,
	"patch-status":     (*Stage).patch,
	"delete":           (*Stage).delete,
	"damage":           (*Stage).damage,
	"evict":            (*Stage).evict,
	"delete-namespace": (*Stage).deleteNamespace,
	"start":            (*Stage).start,
	"restart":          (*Stage).restart,
	"succeed":          (*Stage).end,
	"fail":             (*Stage).end,
	"flip":             (*Stage).flip,
	"node":             (*Stage).createNode,
	"rack":             (*Stage).createRack,
	"hypernode":        (*Stage).createHyperNode,
	"device-class":     (*Stage).createDeviceClass,
	"device-template":  (*Stage).createDeviceTemplate,
	"device-claim":     (*Stage).createDeviceClaim,
	"gpus":             (*Stage).createGPUs,
	"foreign":          (*Stage).createForeignPod,
	"vcjob":            (*Stage).createVolcanoJob,
	"queued":           (*Stage).createQueuedJob,
	"queue":            (*Stage).createQueue,
	"work":             (*Stage).createWork,
	"group":            (*Stage).createGroup,
	"adopt":            (*Stage).adopt,
	"guest":            (*Stage).createGuest,
	"workload":         (*Stage).createWorkload,
	"loadtest":         (*Stage).createLoadTest,
	"command":          (*Stage).command,
	"scale":            (*Stage).scale,
	"guard":            (*Stage).createGuard,
	"member":           (*Stage).createMember,
	"drain":            (*Stage).drain,
	"uncordon":         (*Stage).uncordon,
	"vccron":           withSpec(cronjob.CronJobs.Resource),
	"jobset":           (*Stage).createJobSet,
	"jobflow":          withSpec(jobflow.Flows.Resource),
	"jobtemplate":      withSpec(jobflow.Templates.Resource),
	"want":             (*Stage).want,
}

// Do carries out a line. After an error it has changed nothing, so it can be tried again.
func (s *Stage) Do(ctx context.Context, line Line) error {
	if line.Command == "in" {
		return s.doIn(ctx, line)
	}
	run, known := commands[line.Command]
	if !known {
		return fmt.Errorf("%w: there is no command %q", ErrBadLine, line.Command)
	}
	return run(s, ctx, line)
}

// Observe tells the stage of a change. Changes may come twice, or out of order.
func (s *Stage) Observe(resource *plan.Resource, obj plan.Object, deleted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if deleted {
		s.forget(resource, obj)
	} else if !s.gone[obj.GetUID()] {
		s.remember(resource, obj)
	}
	if pod, isPod := obj.(*corev1.Pod); isPod && !s.seen[pod.UID] {
		if job := jobOf(pod); job != "" {
			s.seen[pod.UID] = true
			s.made[job] = append(s.made[job], pod)
		}
		if parent := s.parentOf(pod); parent != "" {
			s.made[parent] = append(s.made[parent], pod)
		}
	}
}

func (m *memory) search(resource *plan.Resource, name string) (position int, found bool) {
	return slices.BinarySearchFunc(m.objects[resource], name, func(obj plan.Object, name string) int {
		return strings.Compare(obj.GetName(), name)
	})
}

func (m *memory) get(resource *plan.Resource, name string) plan.Object {
	if i, found := m.search(resource, name); found {
		return m.objects[resource][i]
	}
	return nil
}

func (m *memory) remember(resource *plan.Resource, obj plan.Object) {
	i, found := m.search(resource, obj.GetName())
	if !found {
		m.objects[resource] = slices.Insert(m.objects[resource], i, obj)
	} else if newer(obj, m.objects[resource][i]) {
		m.objects[resource][i] = obj
	}
}

func (m *memory) forget(resource *plan.Resource, obj plan.Object) {
	m.gone[obj.GetUID()] = true
	if i, found := m.search(resource, obj.GetName()); found && m.objects[resource][i].GetUID() == obj.GetUID() {
		m.objects[resource] = slices.Delete(m.objects[resource], i, i+1)
	}
}

func newer(a, b plan.Object) bool {
	order, _ := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return order > 0
}

// Get returns an object, or nil.
func (s *Stage) Get(resource *plan.Resource, name string) plan.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.get(resource, name)
}

// All returns the objects of a resource, by name.
func All[T plan.Object](s *Stage, resource plan.Typed[T]) []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	objects := s.objects[resource.Resource]
	typed := make([]T, len(objects))
	for i, obj := range objects {
		typed[i] = obj.(T)
	}
	return typed
}

// PodsOf returns every pod that a job has had, oldest first, with nil for those that are gone.
func (s *Stage) PodsOf(job string) []*corev1.Pod {
	s.mu.Lock()
	defer s.mu.Unlock()
	pods := make([]*corev1.Pod, len(s.made[job]))
	for i, first := range s.made[job] {
		if pod := s.get(plan.Pods.Resource, first.Name); pod != nil && pod.GetUID() == first.UID {
			pods[i] = pod.(*corev1.Pod)
		}
	}
	return pods
}

// absorb keeps the next line from acting on a watch that has yet to show this one's write.
func (s *Stage) absorb(resource *plan.Resource, reply plan.Object, err error) error {
	if err == nil && reply != nil {
		s.Observe(resource, reply, false)
	}
	return err
}
