package audit

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// priorityClasses is all of them at one moment, by name.
type priorityClasses map[string]*schedulingv1.PriorityClass

func (p priorityClasses) after(w *Write, class *schedulingv1.PriorityClass) priorityClasses {
	next := maps.Clone(p)
	next[class.Name] = class
	if w.Change == Removed {
		delete(next, class.Name)
	}
	return next
}

// named returns the lowest global default for no name, and an empty class if there is none.
func (p priorityClasses) named(name string) *schedulingv1.PriorityClass {
	found := p[name]
	for _, class := range p {
		if name == "" && class.GlobalDefault && (found == nil || class.Value < found.Value) {
			found = class
		}
	}
	return cmp.Or(found, &schedulingv1.PriorityClass{})
}

// gangTerms is the part of a Gang's spec that gives it the right to evict. It can change while the gang waits.
type gangTerms struct {
	queue, class string
}

// jobTerms is what a job's own object says about evictions.
type jobTerms struct {
	shielded, neverEvicts bool
}

func (e *evictions) observeJob(w *Write) {
	terms := jobTerms{shielded: unpreemptable(w.Object)}
	var templates []corev1.PodTemplateSpec
	switch job := w.Object.(type) {
	case *batchv1.Job:
		templates = append(templates, job.Spec.Template)
	case *volcano.Job:
		for _, task := range those(job.Spec.Tasks, func(t volcano.TaskSpec) bool { return t.Replicas > 0 }) {
			templates = append(templates, task.Template)
		}
	case *jobset.JobSet:
		// Nothing in its templates overrides the set's own shield.
	case *scheduling.PodGroup:
		// Any of its pods may have an annotation that goes before its label.
		terms.shielded = terms.shielded && job.Annotations[preemptableKey] != ""
	default:
		return
	}
	for _, template := range templates {
		terms.neverEvicts = terms.neverEvicts || isNever(template.Spec.PreemptionPolicy)
		// A template's annotation goes before its job's label, and the pods then show it.
		if template.Annotations[preemptableKey] != "" && w.Object.GetAnnotations()[preemptableKey] == "" {
			terms.shielded = false
		}
	}
	uid := w.Object.GetUID()
	if e.jobs[uid] == nil {
		e.jobs[uid] = &revisions[jobTerms]{}
	}
	e.jobs[uid].replace(terms, w.At, same)
}

func isNever(policy *corev1.PreemptionPolicy) bool {
	return ptr.Deref(policy, "") == corev1.PreemptNever
}

const preemptableKey = "volcano.sh/preemptable"

// unpreemptable reads Volcano's key from the annotations, or else the labels. What is no boolean counts as false.
func unpreemptable(obj metav1.Object) bool {
	value, set := obj.GetAnnotations()[preemptableKey]
	if !set {
		value, set = obj.GetLabels()[preemptableKey]
	}
	preemptable, _ := strconv.ParseBool(value)
	return set && !preemptable
}

// jobAlways reports whether a gang's job has had some terms ever since the spec of the Gang was decided on.
func (e *evictions) jobAlways(gang *gangLife, holds func(jobTerms) bool) bool {
	job := e.jobs[controllerUID(gang)]
	fails := func(terms jobTerms) bool { return !holds(terms) }
	return job != nil && !slices.ContainsFunc(job.since(e.horizon(gang.specified)), fails)
}

func (e *evictions) checkAllowed(ev eviction) {
	w := ev.victim.last
	name := ev.victim.Name
	queue := ev.victim.Spec.Queue
	ran := w.At.Sub(ptr.Deref(ev.victim.before.PlacedAt, metav1.NewTime(w.At)).Time)
	claimants := ev.claimant.terms.since(e.horizon(w))
	outranks := func(claimant gangTerms) bool { return e.outranks(claimant, ev.victim) }
	mayReclaim := func(t queueTree) bool {
		return slices.ContainsFunc(claimants, func(c gangTerms) bool {
			return c.queue != queue && !t.shieldsFrom(queue, c.queue)
		})
	}
	switch report := e.about(ev.claimant.last, w); {
	case !e.inAnyTree(w, func(t queueTree) bool { return t.allows(queue, string(ev.Cause)) }):
		report(EvictionsPayOff, "gang %s was evicted, and the queue %s does not allow %s", name, queue, ev.Cause)
	case !e.inAnyTree(w, func(t queueTree) bool { return t.ranLongEnough(queue, ran) }):
		report(EvictionsPayOff, "gang %s was evicted before the minimum runtime of its queue", name)
	case ev.Cause == v1alpha1.Preempt && !slices.ContainsFunc(claimants, outranks):
		report(EvictionsPayOff, "gang %s was preempted by no higher priority of its own queue", name)
	case ev.Cause != v1alpha1.Preempt && !e.inAnyTree(w, mayReclaim):
		report(EvictionsPayOff, "gang %s was evicted for a queue that may not reclaim from its own", name)
	}
}

func (e *evictions) outranks(claimant gangTerms, victim *gangLife) bool {
	higher := func(classes priorityClasses) bool {
		return classes.named(claimant.class).Value > classes.named(victim.Spec.PriorityClassName).Value
	}
	return claimant.queue == victim.Spec.Queue && slices.ContainsFunc(e.classes.since(e.horizon(victim.last)), higher)
}

func isSystemClass(name string) bool {
	return name == "system-cluster-critical" || name == "system-node-critical"
}

// checkShields goes by the job and its pods, and not by what the job has told admission.
func (e *evictions) checkShields(ev eviction) {
	gang := ev.victim
	report := e.about(gang.last)
	switch {
	case plan.LoadTests.Owns(metav1.GetControllerOfNoCopy(gang)):
		report(EvictionsPayOff, "gang %s was evicted, and is a LoadTest's", gang.Name)
	case gang.Namespace == metav1.NamespaceSystem || isSystemClass(gang.Spec.PriorityClassName):
		report(EvictionsPayOff, "gang %s was evicted, and belongs to the system", gang.Name)
	case e.jobAlways(gang, func(terms jobTerms) bool { return terms.shielded }):
		report(EvictionsPayOff, "gang %s was evicted, and its job is not preemptable", gang.Name)
	}
	for _, pod := range e.podsCovered(gang, ev.Eviction) {
		if pod.shielded != nil && !e.unseenBy(gang.last, pod.shielded) {
			e.about(pod.shielded, gang.last)(EvictionsPayOff, "pod %s was evicted, and is shielded", pod.Name)
			return
		}
	}
}

func (e *evictions) checkClaimantMayEvict(ev eviction) {
	horizon := e.horizon(ev.victim.last)
	classAllows := slices.ContainsFunc(ev.claimant.terms.since(horizon), func(claimant gangTerms) bool {
		return slices.ContainsFunc(e.classes.since(horizon), func(classes priorityClasses) bool {
			return !isNever(classes.named(claimant.class).PreemptionPolicy)
		})
	})
	jobForbids := e.jobAlways(ev.claimant, func(terms jobTerms) bool { return terms.neverEvicts })
	if !classAllows || (jobForbids && !e.unseenBy(ev.victim.last, ev.claimant.specified)) {
		report := e.about(ev.claimant.last, ev.victim.last)
		report(EvictionsPayOff, "gang %s has evicted another, and its preemptionPolicy is Never", ev.claimant.Name)
	}
}
