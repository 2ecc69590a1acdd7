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
)

const (
	// poolPatienceSeconds keeps a test from failing because the view has yet to show new nodes.
	poolPatienceSeconds = 5
	lookingForPool      = "about to fail: "
)

func errored(at time.Time, reason, format string, args ...any) *verdict {
	return &verdict{
		State:   grpcv1.Errored,
		Reason:  reason,
		Message: fmt.Sprintf(format, args...),
		At:      metav1.NewTime(at.Truncate(time.Second)),
	}
}

// judge gives the test the verdict of whatever happened first.
func (p *pass) judge(components []*Component) {
	now := p.snapshot.Now
	start := p.test.Status.StartTime
	var found []*verdict
	for _, m := range p.members {
		found = append(found, p.outcomeOf(m))
	}
	if p.passed(start, p.test.Spec.TimeoutSeconds) {
		found = append(
			found,
			errored(start.Add(seconds(p.test.Spec.TimeoutSeconds)), grpcv1.TimeoutErrored, "timeout exceeded"),
		)
	}
	if p.takenBackTooLate() {
		found = append(
			found,
			errored(
				now,
				grpcv1.KubernetesError,
				"the test lost its nodes after the driver could have started: %s",
				p.gang.TakenBack.Status.Message,
			),
		)
	}
	if fault := Validate(p.test, components); fault != nil && !p.ledger.Created {
		found = []*verdict{errored(now, fault.Reason, "%s %s", fault.Field, fault.Problem)}
	} else if missing := p.missingPool(); missing != "" {
		p.waiting = lookingForPool + missing
		if p.passed(start, poolPatienceSeconds) {
			found = append(found, errored(now, grpcv1.PoolError, "%s", missing))
		}
	}
	if i := slices.IndexFunc(
		p.snapshot.FailedEffects,
		func(s plan.FailedEffect) bool { return s.Invalid && s.Verb == plan.Create },
	); i >= 0 {
		found = append(found, errored(now, grpcv1.KubernetesError, "%s", p.snapshot.FailedEffects[i].Message))
	}
	found = slices.DeleteFunc(found, func(v *verdict) bool { return v == nil })
	if len(found) == 0 {
		return
	}
	p.ledger.Verdict = slices.MinFunc(found, func(a, b *verdict) int { return a.At.Compare(b.At.Time) })
	if driver := p.driver().pod; driver != nil && p.ledger.Verdict.Reason == grpcv1.TimeoutErrored {
		// The driver may have finished in time behind a stale view.
		p.confirmations = append(p.confirmations, plan.Pods.Confirm(driver).IfUnchanged(driver))
	}
}

// missingPool matters only until the test has a gang. A pool that empties later may be filled again.
func (p *pass) missingPool() string {
	if !p.gang.Absent() || p.ledger.Round > 0 || len(p.pods) > 0 {
		return ""
	}
	nodes := plan.Nodes.All(p.snapshot.View)
	for _, m := range p.members {
		key, value := m.pool()
		switch {
		case slices.ContainsFunc(nodes, func(node *corev1.Node) bool { label, has := node.Labels[key]; return has && label == value }):
		case m.Pool != nil:
			return fmt.Sprintf("requested pool %q does not exist", value)
		default:
			return fmt.Sprintf("the %s names no pool, and no node has the label %s=true", m.Role, key)
		}
	}
	return ""
}

func (p *pass) outcomeOf(m *member) *verdict {
	pod := m.pod
	now := p.snapshot.Now
	switch {
	case pod == nil && p.ledger.Created:
		p.confirmations = append(p.confirmations, plan.Pods.ConfirmAbsent(p.key(m.podName())))
		if other := plan.Pods.Get(p.snapshot.View, p.key(m.podName())); other != nil {
			p.confirmations[len(p.confirmations)-1] = plan.Pods.Confirm(other).IfUnchanged(other)
		}
		return errored(now, grpcv1.KubernetesError, "pod %s is gone", m.podName())
	case pod == nil:
		return nil
	case pod.DeletionTimestamp != nil && !tracking.EndedOnItsOwn(pod):
		return errored(tracking.DeletedAt(pod), grpcv1.KubernetesError, "pod %s was deleted", pod.Name)
	}
	if failure := cmp.Or(
		firstFailure(pod.Status.InitContainerStatuses, grpcv1.InitContainerError, "init "),
		firstFailure(pod.Status.ContainerStatuses, grpcv1.ContainerError, ""),
	); failure != nil {
		return failure
	}
	switch {
	case pod.Status.Phase == corev1.PodFailed:
		return errored(
			now,
			grpcv1.KubernetesError,
			"pod %s failed: %s",
			pod.Name,
			cmp.Or(pod.Status.Message, pod.Status.Reason, "no container says why"),
		)
	case pod.Status.Phase == corev1.PodSucceeded && m.Role == grpcv1.DriverRole:
		return &verdict{State: grpcv1.Succeeded, At: metav1.NewTime(tracking.FinishTime(pod))}
	default:
		return nil
	}
}

func firstFailure(containers []corev1.ContainerStatus, reason, prefix string) *verdict {
	for _, c := range containers {
		// A container that waits to be restarted shows only its last exit.
		if exit := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated); exit != nil && exit.ExitCode != 0 {
			return errored(
				exit.FinishedAt.Time,
				reason,
				"%scontainer %q terminated with exit code %d",
				prefix,
				c.Name,
				exit.ExitCode,
			)
		}
	}
	return nil
}
