package script

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	flow "volcano.sh/apis/pkg/apis/flow/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// Facts describe an object. A list is joined by commas.
type Facts map[string]string

func (f Facts) set(name string, value any) { f[name] = fmt.Sprint(value) }

func (f Facts) add(name, item string) { f[name] = strings.TrimPrefix(f[name]+","+item, ",") }

func (f Facts) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		pairs = append(pairs, name+"="+f[name])
	}
	return strings.Join(pairs, " ")
}

// want is "want target name=value…". With "name~text" the fact need only contain the text, in which _ is a space.
func (s *Stage) want(_ context.Context, line Line) error {
	facts := s.Facts(line.Word(0))
	for _, word := range line.Words[1:] {
		i := strings.IndexAny(word, "=~")
		if i < 0 {
			return fmt.Errorf("%w: %q is not name=value", ErrBadLine, word)
		}
		got, known := facts[word[:i]]
		holds := got == word[i+1:] ||
			(word[i] == '~' && strings.Contains(got, strings.ReplaceAll(word[i+1:], "_", " ")))
		if !known || !holds {
			return fmt.Errorf("%s does not hold: %s", word, facts)
		}
	}
	return nil
}

// Facts returns what a script can ask about a target.
func (s *Stage) Facts(name string) Facts {
	facts := Facts{"state": "gone"}
	found, _ := s.find(name)
	switch obj := found.Object.(type) {
	case *corev1.Pod:
		facts.describePod(obj)
		return facts
	case *batchv1.CronJob:
		return Facts{
			"active":        strconv.Itoa(len(obj.Status.Active)),
			"has-succeeded": fmt.Sprint(obj.Status.LastSuccessfulTime != nil),
		}
	case *corev1.ResourceQuota:
		return Facts{"hard": obj.Status.Hard.Pods().String(), "used": obj.Status.Used.Pods().String()}
	case *v1alpha1.PodGuard:
		return s.describeGuard(obj)
	case *corev1.ConfigMap:
		return obj.Data
	case *scheduling.Queue:
		facts["state"] = string(obj.Status.State)
		facts.set("running", obj.Status.Running)
		facts.set("cpu", obj.Status.Allocated.Cpu())
		facts.listEvents(s, obj.Name)
		return facts
	case *batchv1.Job:
		facts.describeJob(obj)
	case *grpcv1.LoadTest:
		facts["state"] = string(obj.Status.State)
		facts["reason"] = obj.Status.Reason
		facts["message"] = obj.Status.Message
		facts["cause"] = obj.Status.Cause.Reason
	case *volcano.Job:
		facts.describeVolcanoJob(obj)
	case *flow.JobTemplate:
		return Facts{"jobs": strings.Join(obj.Status.JobDependsOnList, ",")}
	}
	if slices.Contains(parentResources, found.Resource) {
		facts.describeParent(s, found)
	}
	if group := s.groupOf(name); group != nil && facts["state"] == "gone" {
		facts.describeGroup(group)
	}
	facts.describeGangs(s, name)
	facts.countPods(s.PodsOf(name))
	facts.describeRoom(s.PodsOf(name))
	facts.describeRacks(s, s.PodsOf(name))
	facts.listEvents(s, name)
	return facts
}

func (f Facts) describeJob(job *batchv1.Job) {
	status := job.Status
	maps.Copy(f, Facts{"state": "New", "conditions": "", "reason": "", "message": "", "blocked": ""})
	f["completed"] = status.CompletedIndexes
	if status.StartTime != nil {
		f["state"] = "Running"
	}
	for _, c := range status.Conditions {
		switch {
		case c.Type == "Blocked":
			f["blocked"] = c.Reason + ": " + c.Message
		case c.Status == corev1.ConditionTrue:
			f["state"] = string(c.Type)
			f["reason"] = c.Reason
			f["message"] = c.Message
			f.add("conditions", string(c.Type))
		default:
			f.add("conditions", c.Reason)
		}
	}
	uncounted := ptr.Deref(status.UncountedTerminatedPods, batchv1.UncountedTerminatedPods{})
	f.set("uncounted", len(uncounted.Succeeded)+len(uncounted.Failed))
	f["annotations"] = sortedKeys(job.Annotations)
	f.set("active", status.Active)
	f.set("ready", ptr.Deref(status.Ready, -1))
	f.set("terminating", ptr.Deref(status.Terminating, -1))
	f.set("succeeded", status.Succeeded)
	f.set("failed", status.Failed)
	f.set("failed-indexes", ptr.Deref(status.FailedIndexes, "unset"))
	f.set("started", status.StartTime != nil)
	f.set("completion-time", status.CompletionTime != nil)
}

func held(pod *corev1.Pod) bool {
	return slices.Contains(pod.Finalizers, "muster.dev/tracking") ||
		slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer)
}

func (f Facts) countPods(made []*corev1.Pod) {
	counts := map[string]int{"made": len(made), "pods": 0, "held": 0, "alive": 0, "gated": 0, "bound": 0}
	var slots []string
	for _, pod := range made {
		if pod == nil {
			continue
		}
		counts["pods"]++
		if held(pod) {
			counts["held"]++
		}
		if Active(pod) {
			counts["alive"]++
			counts["gated"] += len(pod.Spec.SchedulingGates)
			if pod.Spec.NodeName != "" {
				counts["bound"]++
			}
			slots = append(slots, slotOf(pod))
		}
	}
	for name, count := range counts {
		f.set(name, count)
	}
	slices.Sort(slots)
	f["slots"] = strings.Trim(strings.Join(slots, ","), ",")
}

func (f Facts) listEvents(s *Stage, name string) {
	reasons := map[string]bool{}
	reporters := map[string]bool{}
	for _, event := range All(s, Events) {
		if event.InvolvedObject.Name == name {
			reasons[event.Reason] = true
			reporters[event.Source.Component] = true
		}
	}
	f["events"] = sortedKeys(reasons)
	f["reporters"] = sortedKeys(reporters)
}

// EventOf is what a stage needs to know of an event that goes to no server.
func EventOf(event plan.Event, reporter string) *corev1.Event {
	return &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: event.About.GetName() + "." + event.Reason},
		InvolvedObject: corev1.ObjectReference{Name: event.About.GetName()},
		Reason:         event.Reason,
		Source:         corev1.EventSource{Component: reporter},
	}
}

func sortedKeys[V any](m map[string]V) string { return strings.Join(slices.Sorted(maps.Keys(m)), ",") }

func (f Facts) describePod(pod *corev1.Pod) {
	f["state"] = string(pod.Status.Phase)
	f["hostname"] = pod.Spec.Hostname
	f["node"] = pod.Spec.NodeName
	f["owner"] = ""
	f["finalizers"] = strings.Join(pod.Finalizers, ",")
	f["generate-name"] = pod.GenerateName
	f.set("held", held(pod))
	f.set("gated", len(pod.Spec.SchedulingGates) > 0)
	f.set("managed-fields", len(pod.ManagedFields) > 0)
	f.set("deleted", pod.DeletionTimestamp != nil)
	f.set("grace", ptr.Deref(pod.DeletionGracePeriodSeconds, 0))
	f["disruption"] = ""
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.DisruptionTarget {
			f["disruption"] = c.Reason + ": " + c.Message
		}
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		f["owner"] = owner.Name
	}
	for _, metadata := range []map[string]string{pod.Labels, pod.Annotations} {
		for key, value := range metadata {
			f[key[strings.LastIndex(key, "/")+1:]] = value
		}
	}
	for _, variable := range pod.Spec.Containers[0].Env {
		f["$"+variable.Name] = variable.Value
	}
}

// Jobs returns the names of the batch/v1 Jobs that exist or have had pods.
func (s *Stage) Jobs() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	names := slices.Collect(maps.Keys(s.made))
	for _, job := range s.objects[plan.Jobs.Resource] {
		names = append(names, job.GetName())
	}
	slices.Sort(names)
	return slices.Compact(names)
}
