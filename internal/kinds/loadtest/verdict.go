package loadtest

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/queues"
)

// poolPatience keeps a test from failing because the view has yet to show new nodes.
const poolPatience = 5 * time.Second

func errored(at time.Time, reason, format string, args ...any) *verdict {
	return &verdict{
		State:   grpcv1.Errored,
		Reason:  reason,
		Message: tracking.Clip(fmt.Sprintf(format, args...)),
		At:      metav1.NewTime(at.Truncate(time.Second)),
	}
}

// judge gives the test the verdict of whatever happened first, if anything has ended it. A write that the API
// server refuses never does: policies and webhooks refuse for a time, in the same terms as validation.
func (p *pass) judge(components []*Component) {
	// A test that has all its pods needs nothing more from its spec, unless that has grown beyond the limit.
	if !p.ledger.Created || len(components) > maxComponents {
		if fault := Validate(p.test, components); fault != nil {
			p.ledger.Verdict = errored(p.Now, fault.Reason, "%s %s", fault.Field, fault.Problem)
			return
		}
	}
	var found []*verdict
	for _, m := range p.members {
		found = append(found, p.judgeMember(m))
	}
	found = append(found, p.judgeTimeout(), p.judgeTakeBack(), p.judgePools())
	found = slices.DeleteFunc(found, func(v *verdict) bool { return v == nil })
	if len(found) == 0 {
		return
	}
	first := slices.MinFunc(found, func(a, b *verdict) int { return a.At.Compare(b.At.Time) })
	if first.At.After(p.Now) {
		// The time comes from a node whose clock runs ahead.
		first.At = p.Timestamp()
	}
	p.ledger.Verdict = first
	if driver := p.driver().pod; driver != nil && first.Reason == grpcv1.TimeoutErrored {
		// The driver may have finished in time behind a stale view.
		p.Require(plan.Pods.Confirm(driver).IfUnchanged(driver))
	}
}

func (p *pass) judgeTimeout() *verdict {
	start := p.test.Status.StartTime
	if start == nil {
		return nil
	}
	deadline := start.Add(seconds(p.test.Spec.TimeoutSeconds))
	if !p.Reached(deadline) {
		p.WakeAt(deadline)
		return nil
	}
	return errored(deadline, grpcv1.TimeoutErrored, "timeout exceeded")
}

func (p *pass) judgeTakeBack() *verdict {
	if !p.takenBackTooLate() {
		return nil
	}
	const format = "the test lost its nodes after the driver could have started: %s"
	return errored(p.Now, grpcv1.KubernetesError, format, p.Gang.TakenBack.Status.Message)
}

func (p *pass) judgePools() *verdict {
	missing := p.missingPool()
	if missing == "" {
		return nil
	}
	p.Waiting = tracking.Blocker{Reason: tracking.NoPool, Message: "about to fail: " + missing}
	start := p.test.Status.StartTime
	if start == nil {
		return nil
	}
	if deadline := start.Add(poolPatience); !p.Reached(deadline) {
		p.WakeAt(deadline)
		return nil
	}
	return errored(p.Now, grpcv1.PoolError, "%s", missing)
}

// missingPool describes a pool that has no node, or returns "". It looks only until the test has a gang, because a
// pool that empties later may be filled again. So may any pool of a queue that autoscales.
func (p *pass) missingPool() string {
	if !p.Gang.Absent() || p.ledger.Round > 0 || len(p.pods) > 0 {
		return ""
	}
	if q := queues.NewTree(plan.Queues.All(p.View)).Find(queueOf(p.test, p.ledger.Ticket)); q != nil && q.Autoscales {
		return ""
	}
	nodes := plan.Nodes.All(p.View)
	for _, m := range p.members {
		key, value := m.pool()
		inPool := func(node *corev1.Node) bool {
			label, has := node.Labels[key]
			return has && label == value
		}
		if slices.ContainsFunc(nodes, inPool) {
			continue
		}
		if m.Pool != nil {
			return fmt.Sprintf("requested pool %q does not exist", value)
		}
		return fmt.Sprintf("the %s names no pool, and no node has the label %s=true", m.Role, key)
	}
	return ""
}

func (p *pass) judgeMember(m *member) *verdict {
	if m.pod != nil {
		return p.judgePod(m.pod, m.Role)
	}
	if !p.ledger.Created {
		return nil
	}
	// The view may be behind, so a live read must show that the pod is gone.
	key := p.Sibling(m.podName())
	if other := plan.Pods.Get(p.View, key); other != nil {
		p.Require(plan.Pods.Confirm(other).IfUnchanged(other))
	} else {
		p.Require(plan.Pods.ConfirmAbsent(key))
	}
	return errored(p.Now, grpcv1.KubernetesError, "pod %s is gone", key.Name)
}

func (p *pass) judgePod(pod *corev1.Pod, role string) *verdict {
	failure := cmp.Or(
		firstFailure(pod.Status.InitContainerStatuses, grpcv1.InitContainerError, "init container"),
		firstFailure(pod.Status.ContainerStatuses, grpcv1.ContainerError, "container"),
	)
	switch {
	case pod.DeletionTimestamp != nil && !tracking.EndedOnItsOwn(pod):
		return errored(tracking.DeletedAt(pod), grpcv1.KubernetesError, "pod %s was deleted", pod.Name)
	case failure != nil:
		return failure
	case pod.Status.Phase == corev1.PodFailed:
		cause := cmp.Or(pod.Status.Message, pod.Status.Reason, "no container says why")
		return errored(p.Now, grpcv1.KubernetesError, "pod %s failed: %s", pod.Name, cause)
	case pod.Status.Phase == corev1.PodSucceeded && role == grpcv1.DriverRole:
		return &verdict{State: grpcv1.Succeeded, At: metav1.NewTime(tracking.FinishTime(pod))}
	default:
		return nil
	}
}

func firstFailure(containers []corev1.ContainerStatus, reason, noun string) *verdict {
	for _, c := range containers {
		// A container that waits to be restarted shows only its last exit.
		exit := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
		if exit != nil && exit.ExitCode != 0 {
			const format = "%s %q terminated with exit code %d"
			return errored(exit.FinishedAt.Time, reason, format, noun, c.Name, exit.ExitCode)
		}
	}
	return nil
}
