package follow

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/why"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/terminal"
)

const (
	// stuckPatience outlasts the moments in which a pod fits no node because its new claim has yet to be bound.
	stuckPatience = 5 * time.Second
	// A server often crashes until its database is up, so it is waited for through its first back-off.
	restartsWaitedFor = 2
)

// replicated is a Deployment, ReplicaSet or StatefulSet. Each sort of trouble is told once, whatever its replicas.
type replicated struct {
	*unstructured.Unstructured
	// settled is set once the jobs need not wait for it.
	settled              bool
	toldCrash, toldStuck bool
	// stuckSince is zero unless a pod cannot run.
	stuckSince time.Time
}

// replicaFacts are what the pods of one object show. Each text is about the first pod that it holds for.
type replicaFacts struct {
	pods, ready           int
	crash, stuck, unready string
	// hopeless is set if a container is not worth waiting for.
	hopeless bool
}

// review takes all pods and refusals of the cluster, and returns the lines for the user.
func (r *replicated) review(pods []*corev1.Pod, refusals []*corev1.Event, now, deadline time.Time) (news []string) {
	facts := r.factsOf(pods, refusals, now)
	tell := func(format string, args ...any) {
		news = append(news, terminal.Plain(fmt.Sprintf(format, args...)))
	}
	if facts.crash != "" && !r.toldCrash {
		r.toldCrash = true
		tell("Warning: %s: %s", r.title(), facts.crash)
	}
	r.stuckSince = cmp.Or(r.stuckSince, now)
	if facts.stuck == "" {
		r.stuckSince = time.Time{}
	} else if now.Sub(r.stuckSince) >= stuckPatience && !r.toldStuck {
		r.toldStuck = true
		tell("Warning: %s: %s", r.title(), facts.stuck)
	}
	counts := fmt.Sprintf("%d/%d ready", facts.ready, jobs.ReplicasOf(r.Unstructured))
	switch {
	case r.settled:
		return news
	case facts.ready >= jobs.ReplicasOf(r.Unstructured):
		tell("%s: %s", r.title(), counts)
	case now.After(deadline):
		const late = "Warning: %s: %s after %s, and the jobs start without it%s"
		tell(late, r.title(), counts, readyPatience, facts.unready)
	case !facts.hopeless && !r.toldStuck:
		return news
	}
	r.settled = true
	return news
}

func (r *replicated) title() string {
	if r.GetNamespace() == corev1.NamespaceDefault {
		return r.GetKind() + " " + r.GetName()
	}
	return r.GetKind() + " " + r.GetNamespace() + "/" + r.GetName()
}

func (r *replicated) factsOf(pods []*corev1.Pod, refusals []*corev1.Event, now time.Time) (facts replicaFacts) {
	for _, pod := range pods {
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner != nil && r.makesPodsBy(owner.Kind, pod.Namespace, owner.Name) && pod.DeletionTimestamp == nil {
			facts.add(pod, now)
		}
	}
	for _, event := range refusals {
		maker := event.InvolvedObject
		if r.makesPodsBy(maker.Kind, maker.Namespace, maker.Name) && facts.pods < jobs.ReplicasOf(r.Unstructured) {
			facts.stuck = cmp.Or(facts.stuck, "a pod cannot be created: "+event.Message)
		}
	}
	return facts
}

// makesPodsBy knows a Deployment's ReplicaSets by their names, which add a hash to its own.
func (r *replicated) makesPodsBy(kind, namespace, name string) bool {
	if r.GetKind() != "Deployment" {
		return kind == r.GetKind() && namespace == r.GetNamespace() && name == r.GetName()
	}
	hash, named := strings.CutPrefix(name, r.GetName()+"-")
	return kind == "ReplicaSet" && namespace == r.GetNamespace() && named && !strings.Contains(hash, "-")
}

func (f *replicaFacts) add(pod *corev1.Pod, now time.Time) {
	f.pods++
	if ready := tracking.Condition(pod, corev1.PodReady); ready.Status == corev1.ConditionTrue {
		f.ready++
	} else if ready.Message != "" {
		f.unready = cmp.Or(f.unready, fmt.Sprintf(" (pod %s: %s)", pod.Name, ready.Message))
	}
	if failure := why.FailureOf(pod); failure != nil {
		f.crash = cmp.Or(f.crash, failure.String())
		f.hopeless = f.hopeless || failure.Exit.Reason == "StartError"
	} else {
		f.stuck = cmp.Or(f.stuck, why.PodCause(workload.State{}, pod, now))
	}
	for _, status := range tracking.Containers(pod) {
		f.hopeless = f.hopeless || status.RestartCount >= restartsWaitedFor
	}
	for _, status := range pod.Status.ContainerStatuses {
		if status.RestartCount > 0 {
			const ended = "container %s of pod %s has ended, though it should keep running"
			f.crash = cmp.Or(f.crash, fmt.Sprintf(ended, status.Name, pod.Name))
		}
	}
}
