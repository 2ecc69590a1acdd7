package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/client/why"
	"muster.dev/muster/internal/core/tracking"
)

// Readiness is how far the controller has come up.
type Readiness struct {
	// Ready is set when every replica is ready and up to date, and one of them leads.
	Ready bool
	// Summary says so, or says what is missing.
	Summary string
	// Causes are what holds up the replicas.
	Causes []string
}

func (r Readiness) String() string {
	return strings.Join(append([]string{r.Summary}, r.Causes...), "\n  ")
}

// AwaitReady returns when the controller is ready. If ctx ends first, it returns the last that it knew.
func (c Cluster) AwaitReady(ctx context.Context) Readiness {
	last := Readiness{Summary: "the cluster has not answered"}
	_ = wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		current, err := c.Readiness(ctx)
		if err == nil {
			last = current
		} else if !ended(ctx) {
			last = Readiness{Summary: "its state cannot be read: " + err.Error()}
		}
		return last.Ready, nil
	})
	return last
}

// ended also looks at the deadline, since a request can fail of it just before the context says so.
func ended(ctx context.Context) bool {
	deadline, limited := ctx.Deadline()
	return ctx.Err() != nil || (limited && time.Now().After(deadline))
}

// Readiness looks at the installed controller once.
func (c Cluster) Readiness(ctx context.Context) (Readiness, error) {
	deployment, err := c.Typed.AppsV1().Deployments(Namespace).Get(ctx, Name, metav1.GetOptions{})
	if err != nil {
		return Readiness{}, err
	}
	replicas := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(deployment.Spec.Selector)}
	pods, podsErr := c.Typed.CoreV1().Pods(Namespace).List(ctx, replicas)
	lease, leaseErr := c.Typed.CoordinationV1().Leases(Namespace).Get(ctx, Name, metav1.GetOptions{})
	if err := errors.Join(podsErr, unlessNotFound(leaseErr)); err != nil {
		return Readiness{}, err
	}
	// Events only explain a delay, so the answer does not depend on them.
	warnings, _ := why.PodWarnings(ctx, c.Typed, Namespace)
	r := rollout{deployment: deployment, pods: pods.Items, lease: lease.Spec, warnings: warnings, now: time.Now()}
	return r.readiness(), nil
}

// rollout is what the cluster shows of the controller at one moment.
type rollout struct {
	deployment *appsv1.Deployment
	pods       []corev1.Pod
	lease      coordinationv1.LeaseSpec
	warnings   why.Warnings
	now        time.Time
}

func (r rollout) readiness() Readiness {
	status := r.deployment.Status
	wanted := ptr.Deref(r.deployment.Spec.Replicas, 1)
	counts := fmt.Sprintf("%d of %d replicas are ready", min(status.ReadyReplicas, wanted), wanted)
	unready := func(summary string) Readiness { return Readiness{Summary: summary, Causes: r.causes()} }
	switch leader := r.leader(); {
	case status.ObservedGeneration < r.deployment.Generation:
		return unready("Kubernetes has yet to act on the Deployment")
	case status.Replicas > status.UpdatedReplicas:
		old := status.Replicas - status.UpdatedReplicas
		return unready(fmt.Sprintf("%d of the old replicas must still be replaced", old))
	case status.ReadyReplicas < wanted:
		return unready(counts)
	case leader == "":
		logs := fmt.Sprintf("kubectl -n %s logs deployment/%s", Namespace, Name)
		return unready(fmt.Sprintf("%s, but none holds the lease; see '%s'", counts, logs))
	default:
		return Readiness{Ready: true, Summary: fmt.Sprintf("%s, and %s leads", counts, leader)}
	}
}

// leader returns the ready pod that holds the lease. After an upgrade, the lease may still name a pod that is gone.
func (r rollout) leader() string {
	host, _, _ := strings.Cut(ptr.Deref(r.lease.HolderIdentity, ""), "_")
	holds := func(pod corev1.Pod) bool { return pod.Name == host && tracking.Active(&pod) && tracking.Ready(&pod) }
	silence := r.now.Sub(ptr.Deref(r.lease.RenewTime, metav1.MicroTime{}).Time)
	// Twice the lease allows for this machine's clock.
	lapsed := silence > 2*time.Duration(ptr.Deref(r.lease.LeaseDurationSeconds, 0))*time.Second
	if lapsed || !slices.ContainsFunc(r.pods, holds) {
		return ""
	}
	return host
}

func (r rollout) causes() (causes []string) {
	for _, condition := range r.deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
			causes = append(causes, "a pod cannot be created: "+condition.Message)
		}
	}
	for _, pod := range r.pods {
		if tracking.Active(&pod) && !tracking.Ready(&pod) {
			causes = append(causes, "pod "+pod.Name+" "+r.hindrance(&pod))
		}
	}
	return causes
}

// hindrance says why a pod is not ready.
func (r rollout) hindrance(pod *corev1.Pod) string {
	if pod.Spec.NodeName == "" {
		refusal := tracking.Condition(pod, corev1.PodScheduled).Message
		return "has no node: " + cmp.Or(refusal, "the scheduler has yet to look at it")
	}
	for _, status := range tracking.Containers(pod) {
		if exit := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); exit != nil {
			words := fmt.Sprintf("exited with code %d (%s): %s", exit.ExitCode, exit.Reason, lastLine(exit.Message))
			return strings.TrimSuffix(words, ": ")
		}
		if waiting := status.State.Waiting; waiting != nil && waiting.Message != "" {
			return fmt.Sprintf("waits in %s: %s", waiting.Reason, waiting.Message)
		}
	}
	state := "is not ready on the node " + pod.Spec.NodeName
	for _, warning := range r.warnings[pod.UID] {
		if warning.Reason != "FailedScheduling" {
			return fmt.Sprintf("%s, and its last warning is %s: %s", state, warning.Reason, warning.Message)
		}
	}
	return state
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndex(text, "\n")+1:]
}
