package forecast

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
)

// part is an unfinished job, and what it asks for.
type part struct {
	Ref
	// added is nil for a job of the cluster.
	added *newJob
	state workload.State
	// arrival is zero for a job that asks for room already.
	arrival time.Time
	// A job that asks for room has either a gang or plain pods.
	gang  *v1alpha1.Gang
	plain *plainPods
}

// cast returns all unfinished jobs: those of the cluster, and then those of the files, which arrive as told.
func (c *Cluster) cast(ctx context.Context, now time.Time, arrival func(*newJob) time.Time) ([]*part, error) {
	s, err := c.newStage(ctx)
	if err != nil {
		return nil, err
	}
	parts, err := s.castStored(now)
	if err != nil {
		return nil, err
	}
	for i, j := range c.added {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		at := arrival(j)
		// Jobs that arrive together queue in the order of the files.
		queuedAt := cmp.Or(j.queuedAt, at.Add(time.Duration(i+1)))
		j.object.SetCreationTimestamp(metav1.NewTime(queuedAt))
		p, err := s.castByRehearsal(j.kind, j.object, at)
		if err != nil {
			return nil, err
		}
		p.added = j
		if p.gang != nil {
			p.gang.Spec.QueuedAt = metav1.NewTime(queuedAt)
		}
		parts = append(parts, p)
	}
	return parts, nil
}

func (s *stage) castStored(now time.Time) (parts []*part, err error) {
	gangs := map[types.UID]*part{}
	for _, g := range all(s.Cluster, plan.Gangs) {
		if owner := metav1.GetControllerOfNoCopy(g); owner != nil && gang.Parse(g).Open() {
			gangs[owner.UID] = &part{Ref: refTo(g.Namespace, owner), gang: g}
			parts = append(parts, gangs[owner.UID])
		}
	}
	for _, group := range all(s.Cluster, plan.PodGroups) {
		if p := gangs[group.UID]; p != nil {
			p.Ref = refOfGroup(group)
		}
	}
	pods := map[types.UID][]*corev1.Pod{}
	for _, pod := range all(s.Cluster, plan.Pods) {
		if gang.Live(pod) && !gang.Enrolled(pod) && pod.DeletionTimestamp == nil {
			pods[controllerOf(pod)] = append(pods[controllerOf(pod)], pod)
		}
	}
	hosts := s.hosts()
	for _, definition := range kinds.All.Jobs() {
		kind := definition.Job
		for _, job := range s.objects[kind.Resource] {
			// Either a parent asks for the room of its jobs, or each of those does in its own right.
			if hosts[controllerOf(job)] || (kind.Parent != nil && !hosts[job.GetUID()]) {
				continue
			}
			state := kind.State(job)
			if p := gangs[job.GetUID()]; p != nil {
				p.state = state
			} else if kind.Managed(job) && !state.Finished() && job.GetDeletionTimestamp() == nil {
				p, err := s.castWithoutGang(kind, job, pods[job.GetUID()], now)
				if err != nil {
					return nil, err
				}
				parts = append(parts, p)
			}
		}
	}
	return parts, nil
}

// hosts returns the parents that have one gang for all their jobs.
func (s *stage) hosts() map[types.UID]bool {
	hosts := map[types.UID]bool{}
	for _, definition := range kinds.All.Jobs() {
		for _, job := range s.objects[definition.Resource] {
			if definition.Hosts(job) {
				hosts[job.GetUID()] = true
			}
		}
	}
	return hosts
}

// castWithoutGang is for a plain job, and for one that is between two Gangs or cannot ask for one.
func (s *stage) castWithoutGang(
	kind *workload.Kind,
	job plan.Object,
	pods []*corev1.Pod,
	now time.Time,
) (*part, error) {
	if len(pods) > 0 {
		p := &part{Ref: refOf(kind, job), state: kind.State(job)}
		p.askFor(s.plainPodsOf(kind, job, pods))
		return p, nil
	}
	// No write is refused in a rehearsal, so the job would seem to start.
	if state := kind.State(job); state.Blocker.Reason.IsFailedEffect() {
		return &part{Ref: refOf(kind, job), state: state}, nil
	}
	at := slices.MaxFunc([]time.Time{now, kind.RetryAt(job, now)}, time.Time.Compare)
	p, err := s.castByRehearsal(kind, job, at)
	if err == nil && p.gang != nil {
		// The Gang of its last round may still be there.
		p.gang.Name += "-next"
	}
	return p, err
}

func (s *stage) castByRehearsal(kind *workload.Kind, job plan.Object, at time.Time) (*part, error) {
	r, err := s.rehearse(kind, job, at)
	if err != nil {
		return nil, err
	}
	p := &part{Ref: refOf(kind, job), state: kind.State(r.job), arrival: at, gang: r.gang}
	if r.gang != nil {
		r.gang.UID = job.GetUID() + "-gang"
		r.gang.ResourceVersion = "1"
	}
	if r.pod == nil {
		return p, nil
	}
	if class := r.pod.Spec.PriorityClassName; class != "" && plan.PriorityClasses.Get(r, plan.Key{Name: class}) == nil {
		message := "needs the PriorityClass " + class + ", which does not exist"
		p.state.Blocker = tracking.Blocker{Reason: tracking.NoPriorityClass, Message: message}
		return p, nil
	}
	p.askFor(&plainPods{sample: r.pod, count: countOf(kind, job)})
	return p, nil
}

// withGangsOf adds the Gangs of the parts, and what Muster would make for them.
func (c *Cluster) withGangsOf(parts []*part) *Cluster {
	changed := c.clone()
	var gangs, namespaces []plan.Object
	for _, p := range parts {
		if p.gang != nil && (c.ignoresVolumes || len(c.unknownOfDevices) > 0) {
			p.gang = c.withoutUnknowns(p.gang)
		}
		if p.gang != nil {
			gangs = append(gangs, p.gang)
			meta := builtInMeta(p.Namespace)
			meta.Labels = map[string]string{corev1.LabelMetadataName: p.Namespace}
			namespaces = append(namespaces, &corev1.Namespace{ObjectMeta: meta})
		}
	}
	changed.put(plan.Gangs.Resource, gangs...)
	changed.putMissing(plan.Namespaces.Resource, namespaces...)
	changed.putMissing(plan.Queues.Resource, &scheduling.Queue{ObjectMeta: builtInMeta(scheduling.DefaultQueue)})
	return changed
}

func builtInMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, UID: types.UID(name), ResourceVersion: "1"}
}

func (c *Cluster) putMissing(resource *plan.Resource, objects ...plan.Object) {
	existing := c.objects[resource]
	c.objects[resource] = nil
	c.put(resource, slices.Concat(objects, existing)...)
}

// withoutUnknowns drops the volumes and device claims of which nothing is known.
func (c *Cluster) withoutUnknowns(g *v1alpha1.Gang) *v1alpha1.Gang {
	bare := *g
	bare.Spec.PodSets = slices.Clone(g.Spec.PodSets)
	for i := range bare.Spec.PodSets {
		spec := &bare.Spec.PodSets[i].Template.Spec
		spec.ResourceClaims = c.knownClaims(spec.ResourceClaims)
		if c.ignoresVolumes {
			spec.Volumes = nil
		}
	}
	return &bare
}
