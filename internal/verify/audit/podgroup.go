package audit

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// podGroups checks the gangs whose pods others make. It must see each write after the gangs have.
type podGroups struct {
	*gangs
	lives map[types.UID]*groupLife
	// named are the groups that exist.
	named map[plan.Key]*groupLife
	// guests has every pod that has been in a group of some name, and latest each pod's present group.
	guests map[plan.Key][]*guest
	latest map[types.UID]*guest
	// demandChange is the last write that changed what a group wants.
	demandChange *Write
}

func newPodGroups(g *gangs) *podGroups {
	return &podGroups{
		gangs:  g,
		lives:  map[types.UID]*groupLife{},
		named:  map[plan.Key]*groupLife{},
		guests: map[plan.Key][]*guest{},
		latest: map[types.UID]*guest{},
	}
}

// groupLife is what the history has shown of a PodGroup so far.
type groupLife struct {
	*scheduling.PodGroup
	jobWrites
	first *Write
	specs revisions[*scheduling.PodGroupSpec]
	// answered has, by name, the deletions of its Gangs that were taken back, if it was Pending by then.
	answered map[string]*Write
	// mostPods is the most that it has had at a time. Any up to that number may be a replacement.
	mostPods int
}

func (p *podGroups) observe(w *Write) {
	switch obj := w.Object.(type) {
	case *scheduling.PodGroup:
		p.observeGroup(w, obj)
	case *corev1.Pod:
		p.observeGuest(p.pods[obj.UID])
	case *v1alpha1.Gang:
		gang := p.current[plan.KeyOf(obj)]
		if group := p.lives[controllerUID(obj)]; gang != nil && group != nil && w.Change == Modified {
			group.noteAnswer(gang)
			p.checkSums(gang, group)
			p.checkMinimum(gang, group)
		}
	}
}

func (p *podGroups) observeGroup(w *Write, obj *scheduling.PodGroup) {
	if plan.VolcanoJobs.Owns(metav1.GetControllerOfNoCopy(obj)) {
		return
	}
	group := p.lives[obj.UID]
	if group == nil {
		group = &groupLife{first: w, answered: map[string]*Write{}}
		p.lives[obj.UID] = group
	}
	group.PodGroup = obj
	group.advance(w)
	group.specs.replace(&obj.Spec, w.At, func(a, b *scheduling.PodGroupSpec) bool {
		return equality.Semantic.DeepEqual(a, b)
	})
	if group.specs.current() == &obj.Spec || group.deletion == w {
		p.demandChange = w
	}
	p.named[plan.KeyOf(obj)] = group
	if w.Change == Removed {
		delete(p.named, plan.KeyOf(obj))
	}
}

func (l *groupLife) noteAnswer(gang *gangLife) {
	pending := l.Status.Phase == scheduling.PodGroupPending
	if gang.deletion == gang.last && gang.Status.State == v1alpha1.GangTakenBack && pending {
		l.answered[gang.Name] = gang.last
	}
}

func (p *podGroups) observeGuest(pod *gangPod) {
	key := groupOf(pod.Pod)
	known := p.latest[pod.UID]
	if known != nil && known.group != key {
		known.left = pod.last
		delete(p.latest, pod.UID)
	}
	if key.Name != "" && p.latest[pod.UID] == nil {
		p.join(&guest{gangPod: pod, group: key})
	}
	if !isGuest(pod.Pod) {
		return
	}
	p.checkGuest(pod, pod.before)
	if key, _ := seatOf(pod.Pod); pod.pin == pod.last && p.current[key] != nil {
		p.latest[pod.UID].startedIn = p.lives[controllerUID(p.current[key].first.Object)]
	}
}

func (p *podGroups) join(g *guest) {
	p.latest[g.UID] = g
	p.guests[g.group] = append(p.guests[g.group], g)
	group := p.named[g.group]
	if group == nil {
		return
	}
	if pods := len(those(p.podsOf(group), (*guest).active)); pods > group.mostPods {
		group.mostPods = pods
		p.demandChange = g.last
	}
}

// podsOf returns the pods that are in a group now.
func (p *podGroups) podsOf(group *groupLife) []*guest {
	return those(p.guests[plan.KeyOf(group)], func(g *guest) bool {
		return g.left == nil && !g.gone() && !group.ofNamesake(g)
	})
}
