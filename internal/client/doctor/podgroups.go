package doctor

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/client/gating"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
)

// podGroups checks the admission policy, and the waiting pods that ask for Volcano.
func (e *examination) podGroups(ctx context.Context) error {
	if e.choice.Presence == nil {
		return nil
	}
	policy, err := gating.Check(ctx, e.Client)
	if err != nil {
		return err
	}
	runs := e.choice.RunsPodGroups()
	switch {
	case runs && policy != gating.Installed:
		e.found(Warning, "%s", policy.Lack())
	case !runs && policy == gating.Installed:
		const stray = "podgroups are off, and the admission policy %s still gates the pods that ask for Volcano; " +
			"run 'muster install', which removes it"
		e.found(Problem, stray, gating.Policy)
	}
	unbound, err := gating.UnboundPods(ctx, e.Client)
	if err != nil {
		return err
	}
	if e.choice.BesideVolcano() {
		e.unheededPods(podsThat(podsThat(unbound, gating.Unheeded), hasWaitedLong))
	} else {
		e.strandedPods(podsThat(unbound, tracking.Stranded), policy)
	}
	if gated := podsThat(unbound, tracking.AwaitsPodGroup); runs {
		err = e.missingGroups(ctx, gated)
	} else if len(gated) > 0 {
		const stuck = "podgroups are off, so nothing will ungate %s; delete them, or turn the kind on"
		e.found(Problem, stuck, describePods(gated))
	}
	if runs && err == nil && e.allWell() {
		e.found(OK, "the admission policy gives Muster the pods that ask for Volcano")
	}
	return err
}

// unheededPods finds a Volcano that has been removed, and whose CRDs make Muster take it to be live.
func (e *examination) unheededPods(pods []*corev1.Pod) {
	if len(pods) > 0 {
		const unheeded = "Volcano has not looked at %s; if it is gone, run 'muster install' with volcano-jobs and " +
			"podgroups in --kinds"
		e.found(Warning, unheeded, describePods(pods))
	}
}

func (e *examination) strandedPods(pods []*corev1.Pod, policy gating.State) {
	if len(pods) == 0 {
		return
	}
	remedy := "a pod cannot change its scheduler, so create them again"
	if policy != gating.Installed {
		remedy += " once the cluster has the admission policy " + gating.Policy
	}
	e.found(Problem, "no scheduler named volcano will take %s; %s", describePods(pods), remedy)
}

func (e *examination) missingGroups(ctx context.Context, gated []*corev1.Pod) error {
	groups, err := e.API.List(ctx, plan.PodGroups.Resource, metav1.NamespaceAll, "")
	if err != nil {
		return err
	}
	existing := sets.New[plan.Key]()
	for _, group := range groups {
		existing.Insert(plan.KeyOf(group))
	}
	waiting := map[string][]*corev1.Pod{}
	for _, pod := range gated {
		key := plan.Key{Namespace: pod.Namespace, Name: pod.Annotations[scheduling.KubeGroupNameAnnotationKey]}
		if key.Name != "" && !existing.Has(key) {
			waiting[key.String()] = append(waiting[key.String()], pod)
		}
	}
	for _, group := range slices.Sorted(maps.Keys(waiting)) {
		// Some operators make a group only after its first pod.
		level := Warning
		if slices.ContainsFunc(waiting[group], hasWaitedLong) {
			level = Problem
		}
		const missing = "the PodGroup %q does not exist, which holds up %s; create it, or check their operator"
		e.found(level, missing, group, describePods(waiting[group]))
	}
	return nil
}

func hasWaitedLong(pod *corev1.Pod) bool {
	return time.Since(pod.CreationTimestamp.Time) > workload.UnclaimedPatience
}

func podsThat(pods []*corev1.Pod, test func(*corev1.Pod) bool) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !test(pod) })
}

func describePods(pods []*corev1.Pod) string {
	var names sample
	for _, pod := range pods {
		names.add(plan.KeyOf(pod).String())
	}
	return "these pods: " + names.String()
}
