package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"muster.dev/muster/internal/client/rivals"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
)

// templated are the built-in workloads that outlast their pods, each with the path of its pod template.
var templated = []struct {
	resource schema.GroupVersionResource
	template string
}{
	{resource: appsv1.SchemeGroupVersion.WithResource("deployments"), template: "spec.template"},
	{resource: appsv1.SchemeGroupVersion.WithResource("statefulsets"), template: "spec.template"},
	{resource: appsv1.SchemeGroupVersion.WithResource("daemonsets"), template: "spec.template"},
	{resource: batchv1.SchemeGroupVersion.WithResource("cronjobs"), template: "spec.jobTemplate.spec.template"},
}

// sharedGPU matches the resources of Volcano's plugin deviceshare.
var sharedGPU = regexp.MustCompile(`^volcano\.sh/v?gpu-`)

// dependent is a workload or a bare pod that names a scheduler.
type dependent struct {
	scheduler, title string
	sharesGPUs       bool
}

// podCounts are those of a dependent's pods that have not ended.
type podCounts struct{ bound, waiting int }

type census map[dependent]podCounts

// workloads lists what names Volcano's scheduler, by a name that Muster does not answer to yet, or ever.
func (e *examination) workloads(ctx context.Context) error {
	names := e.schedulerNames()
	besideVolcano := e.hasVolcano() && e.leaves(kinds.All.Of(plan.PodGroups.GroupVersionKind))
	if e.deployment != absent && !besideVolcano {
		names.Delete(tracking.VolcanoScheduler)
	}
	if len(names) == 0 {
		return nil
	}
	dependents := census{}
	err := cmp.Or(e.findTemplates(ctx, names, dependents), e.findPods(ctx, names, dependents))
	e.findJobs(names, dependents)
	byTitle := func(a, b dependent) int {
		return cmp.Or(cmp.Compare(a.title, b.title), cmp.Compare(a.scheduler, b.scheduler))
	}
	hasPolicies := len(e.Handover()) > 0
	for _, d := range slices.SortedFunc(maps.Keys(dependents), byTitle) {
		kind, _, _ := strings.Cut(d.title, "/")
		outcome := outcomeFor(d, dependents[d], hasPolicies)
		const format = "%s names the scheduler %s%s; %s"
		e.foundFor(kind+outcome, Warning, format, d.title, d.scheduler, dependents[d], outcome)
	}
	if err == nil && e.allWell() {
		e.found(OK, "no pod or workload needs Volcano's scheduler")
	}
	return err
}

func (p podCounts) String() string {
	if p.bound+p.waiting == 0 {
		return ""
	}
	return fmt.Sprintf(" (pods: %d bound, %d waiting)", p.bound, p.waiting)
}

func outcomeFor(d dependent, pods podCounts, hasPolicies bool) string {
	switch {
	case d.sharesGPUs:
		return "it asks for a part of a GPU, which only Volcano's scheduler hands out, so new pods would not run"
	case d.scheduler != tracking.VolcanoScheduler:
		return "Muster answers only to the name volcano, so new pods would stay Pending"
	case !hasPolicies:
		return "this cluster has no MutatingAdmissionPolicy, so without Volcano new pods would stay Pending"
	case pods.waiting > 0:
		return "Muster would schedule new pods, and those that still wait then must be created again"
	default:
		return "Muster would schedule new pods"
	}
}

// schedulerNames has those that Volcano answers to.
func (e *examination) schedulerNames() sets.Set[string] {
	names := sets.New(tracking.VolcanoScheduler)
	for _, rival := range e.rivals {
		if rival.Program == rivals.VolcanoScheduler && rival.Pod != nil {
			names.Insert(flagValues(rival.Pod, "--scheduler-name")...)
		}
	}
	return names
}

func (e *examination) findTemplates(ctx context.Context, names sets.Set[string], dependents census) error {
	for _, t := range templated {
		path := strings.Split(t.template+".spec", ".")
		err := e.each(ctx, t.resource, metav1.ListOptions{}, func(obj *unstructured.Unstructured) {
			if spec := podSpecAt(obj, path...); names.Has(spec.SchedulerName) {
				title := strings.ToLower(obj.GetKind()) + "/" + obj.GetName() + " in " + obj.GetNamespace()
				dependents[dependentOf(title, spec)] = podCounts{}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *examination) findPods(ctx context.Context, names sets.Set[string], dependents census) error {
	for _, name := range sets.List(names) {
		selector := "status.phase!=Succeeded,status.phase!=Failed,spec.schedulerName=" + fields.EscapeValue(name)
		options := metav1.ListOptions{FieldSelector: selector}
		err := e.each(ctx, collectionOf(plan.Pods.Resource), options, func(pod *unstructured.Unstructured) {
			spec := podSpecAt(pod, "spec")
			d := dependentOf(workloadOf(pod)+" in "+pod.GetNamespace(), spec)
			counts := dependents[d]
			if spec.NodeName == "" {
				counts.waiting++
			} else {
				counts.bound++
			}
			dependents[d] = counts
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// findJobs adds the jobs that have no pods yet, and takes out those for which Muster needs no admission policy.
func (e *examination) findJobs(names sets.Set[string], dependents census) {
	for _, job := range e.unfinished {
		if job.Kind.IsGroup() {
			continue
		}
		for _, set := range job.Kind.PodSets(job.Typed) {
			d := dependentOf(titleOf(job), podSpecOf(set))
			if _, known := dependents[d]; !known && names.Has(d.scheduler) {
				dependents[d] = podCounts{}
			}
		}
		if job.Managed() && job.Queue() != "" {
			delete(dependents, dependent{scheduler: tracking.VolcanoScheduler, title: titleOf(job)})
		}
	}
}

// podSpecOf prefers the sample, since a Volcano Job can name the scheduler outside its templates.
func podSpecOf(set workload.PodSet) *corev1.PodSpec {
	if set.Sample != nil {
		return &set.Sample.Spec
	}
	return &set.Template.Spec
}

// podSpecAt takes a built-in object, whose pod spec the API server has validated.
func podSpecAt(obj *unstructured.Unstructured, path ...string) *corev1.PodSpec {
	var spec corev1.PodSpec
	content, _, _ := unstructured.NestedMap(obj.Object, path...)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(content, &spec)
	return &spec
}

func dependentOf(title string, pod *corev1.PodSpec) dependent {
	d := dependent{scheduler: pod.SchedulerName, title: title}
	for _, container := range pod.Containers {
		for name := range container.Resources.Limits {
			d.sharesGPUs = d.sharesGPUs || sharedGPU.MatchString(string(name))
		}
	}
	return d
}

// workloadOf returns the TYPE/NAME by which users know what makes a pod.
func workloadOf(pod metav1.Object) string {
	owner := workload.OwnerOf(pod)
	if owner == nil {
		return "pod/" + pod.GetName()
	}
	if kind := kinds.All.JobOf(owner.GroupVersionKind()); kind != nil {
		return kind.Title(owner.Name)
	}
	hash := pod.GetLabels()[appsv1.DefaultDeploymentUniqueLabelKey]
	if deployment, is := strings.CutSuffix(owner.Name, "-"+hash); is && owner.Kind == "ReplicaSet" {
		return "deployment/" + deployment
	}
	return owner.Title()
}
