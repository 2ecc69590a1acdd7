package gang

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/test/view"
)

func TestWhatShieldsAPod(t *testing.T) {
	says := func(value string) map[string]string { return map[string]string{PreemptableKey: value} }
	type meta = metav1.ObjectMeta
	for name, c := range map[string]struct {
		job, pod  meta
		class     string
		evictable bool
	}{
		"nothing":                     {evictable: true},
		"the pod's annotation":        {pod: meta{Annotations: says("false")}},
		"the pod's label":             {pod: meta{Labels: says("false")}},
		"the job's annotation":        {job: meta{Annotations: says("false")}},
		"the job's label":             {job: meta{Labels: says("false")}},
		"a value that does not parse": {pod: meta{Annotations: says("yes")}},
		"an annotation over a label": {
			job:       meta{Labels: says("false")},
			pod:       meta{Annotations: says("true")},
			evictable: true,
		},
		"the job over its pod": {job: meta{Annotations: says("false")}, pod: meta{Annotations: says("true")}},
		"kube-system":          {job: meta{Namespace: "kube-system", Annotations: says("true")}},
		"a system class":       {class: "system-node-critical"},
		"another class":        {class: "high", evictable: true},
	} {
		sample := &corev1.Pod{ObjectMeta: c.pod, Spec: corev1.PodSpec{PriorityClassName: c.class}}
		if got := Evictable(&c.job, sample); got != c.evictable {
			t.Errorf("%s: evictable is %t", name, got)
		}
	}
}

func TestAGangNeverEvictsIfThePolicyOrTheClassOfAPodSaysSo(t *testing.T) {
	never := new(corev1.PreemptNever)
	defaulted := &corev1.Pod{Spec: corev1.PodSpec{PreemptionPolicy: new(corev1.PreemptLowerPriority)}}
	ofDefaultClass := &corev1.Pod{Spec: corev1.PodSpec{PriorityClassName: "polite"}}
	polite := &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "polite"}, PreemptionPolicy: never}
	for name, c := range map[string]struct {
		policy *corev1.PreemptionPolicy
		answer plan.DryRunResult
		want   bool
	}{
		"a defaulted policy":         {answer: plan.DryRunResult{Object: defaulted}},
		"a refusal":                  {answer: plan.DryRunResult{Refusal: "denied"}},
		"the template's policy":      {policy: never, answer: plan.DryRunResult{Object: defaulted}, want: true},
		"the same, and a refusal":    {policy: never, answer: plan.DryRunResult{Refusal: "denied"}, want: true},
		"the default class's policy": {answer: plan.DryRunResult{Object: ofDefaultClass}, want: true},
	} {
		spec := wanting("a")
		spec.PodSets[0].Template.Spec.PreemptionPolicy = c.policy
		objects := view.Objects{plan.PriorityClasses.Resource: {polite}}
		request := func(dryRuns map[plan.Ref]plan.DryRunResult) []plan.Effect {
			s := plan.Snapshot{View: view.Of(t, Watches(owner), objects), Now: now, DryRuns: dryRuns}
			return Join(s, job, &Ticket{}).Request(owner, spec)
		}
		answers := map[plan.Ref]plan.DryRunResult{only(t, plan.DryRun, request(nil)).Target: c.answer}
		g := only(t, plan.Create, request(answers)).Object.(*v1alpha1.Gang)
		if g.Spec.NeverEvicts != c.want {
			t.Errorf("%s: neverEvicts is %t", name, g.Spec.NeverEvicts)
		}
		objects[plan.Gangs.Resource] = []plan.Object{g}
		if effects := request(answers); len(effects) > 0 {
			t.Errorf("%s: the next pass asks for %+v", name, effects)
		}
	}
}

func TestTheGangOfAnEarlierReleaseBecomesEvictableInPlace(t *testing.T) {
	spec := wanting("a")
	spec.PodSets[0].Evictable = true
	update := only(t, plan.Update, join(t, &Ticket{}, placedGang(t), nil).Request(owner, spec))
	if g := update.Object.(*v1alpha1.Gang); !g.Spec.PodSets[0].Evictable || g.Status.PlacedAt == nil {
		t.Errorf("the Gang becomes %+v", g)
	}
}
