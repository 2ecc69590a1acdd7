package audit

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
)

// loadTests checks the LoadTests whose whole life is in the history.
type loadTests struct {
	*findings
	tests   map[types.UID]*loadTestLife
	inOrder []*loadTestLife
	pods    map[types.UID]*testPod
	// onNode has the pods of all tests that were let onto each node.
	onNode map[string][]*testPod
}

type loadTestLife struct {
	*grpcv1.LoadTest
	jobWrites
	pods []*testPod
	// briefed is the driver that has been told of its workers.
	briefed *testPod
}

type testPod struct {
	podLife
	test *loadTestLife
}

func newLoadTests(f *findings) *loadTests {
	return &loadTests{
		findings: f,
		tests:    map[types.UID]*loadTestLife{},
		pods:     map[types.UID]*testPod{},
		onNode:   map[string][]*testPod{},
	}
}

func (p *testPod) isDriver() bool { return p.Labels[grpcv1.RoleLabel] == grpcv1.DriverRole }

func (p *testPod) takesItsNode() bool {
	return !p.ended() && !p.gone() && (p.active() || p.Spec.NodeName != "")
}

// decides reports whether the pod's end is that of its test.
func (p *testPod) decides() bool {
	return p.ownEnd != nil && !p.deleted() && (p.everFailed || p.isDriver())
}

func (p *testPod) ours() bool { return controllerUID(p.Pod) == p.test.UID }

func (l *loadTests) observe(w *Write) {
	switch obj := w.Object.(type) {
	case *grpcv1.LoadTest:
		if w.Change == Added {
			l.tests[obj.UID] = &loadTestLife{LoadTest: obj}
			l.inOrder = append(l.inOrder, l.tests[obj.UID])
		}
		if t := l.tests[obj.UID]; t != nil {
			l.observeTest(t, w, obj)
		}
	case *corev1.Pod:
		if t := l.tests[controllerUID(obj)]; t != nil && l.pods[obj.UID] == nil {
			l.pods[obj.UID] = &testPod{test: t}
			t.pods = append(t.pods, l.pods[obj.UID])
		}
		if pod := l.pods[obj.UID]; pod != nil {
			l.observePod(pod, w)
		}
	}
}

func (l *loadTests) observeTest(t *loadTestLife, w *Write, obj *grpcv1.LoadTest) {
	before := t.Status
	t.LoadTest = obj
	t.advance(w)
	switch status := obj.Status; {
	case t.end != nil && (status.State != before.State || status.Reason != before.Reason):
		l.about(t.end, w)(VerdictsStand, "test %s had ended as %s", t.Name, before.State)
	case t.end == nil && (status.State == grpcv1.Succeeded || status.State == grpcv1.Errored):
		t.end = w
		l.checkEnd(t)
	}
}

func (l *loadTests) checkEnd(t *loadTestLife) {
	for _, pod := range t.pods {
		// A create can land between the controller's last look and its write. That pod is gated, and never starts.
		slippedIn := gated(pod.Pod) && l.unseenBy(t.end, pod.first)
		if pod.held() && pod.ours() && !slippedIn {
			l.about(pod.last, t.end)(FinishedMeansFinished, "test %s ended while pod %s was held", t.Name, pod.Name)
		}
	}
	succeeded := those(t.pods, func(p *testPod) bool { return p.isDriver() && p.everSucceeded })
	switch {
	case t.Status.State == grpcv1.Succeeded && len(succeeded) == 0:
		l.about(t.end)(ExactCounts, "test %s succeeded, and no driver has", t.Name)
	case t.Status.Reason == grpcv1.TimeoutErrored && t.succeededInTime():
		l.about(t.briefed.ownEnd, t.end)(ExactCounts, "test %s timed out, and its driver had succeeded in time", t.Name)
	}
}

func (t *loadTestLife) succeededInTime() bool {
	driver := t.briefed
	if driver == nil || !driver.everSucceeded || driver.ownEnd == nil || t.Status.StartTime == nil {
		return false
	}
	return driver.ownEnd.At.Before(t.deadline())
}

func (t *loadTestLife) deadline() time.Time {
	return t.Status.StartTime.Add(time.Duration(t.Spec.TimeoutSeconds) * time.Second)
}

func (l *loadTests) checkCreate(pod *testPod) {
	t := pod.test
	late := l.checkLanding(landing{pod: pod.first, end: t.end, deletion: t.deletion})
	if i := slices.IndexFunc(t.pods, pod.duplicates); i >= 0 && !late {
		other := t.pods[i]
		report := l.about(other.last, pod.first)
		report(NoSurplusPod, "pod %s was made although its component had the pod %s", pod.Name, other.Name)
	}
}

// duplicates reports whether another pod runs the same component for the same Gang.
func (p *testPod) duplicates(other *testPod) bool {
	gang, _ := seatOf(p.Pod)
	othersGang, _ := seatOf(other.Pod)
	sameLabel := func(key string) bool { return p.Labels[key] == other.Labels[key] }
	return other != p && other.active() && other.ours() && gang == othersGang &&
		sameLabel(grpcv1.RoleLabel) && sameLabel(grpcv1.ComponentLabel)
}

func (l *loadTests) observePod(pod *testPod, w *Write) {
	t := pod.test
	wasGated := pod.Pod != nil && gated(pod.Pod)
	isNew := pod.Pod == nil
	pod.advance(w)
	if isNew && w.Change == Added {
		l.checkCreate(pod)
	}
	if node := pinnedNode(pod.Pod); wasGated && node != "" {
		l.onNode[node] = those(l.onNode[node], (*testPod).takesItsNode)
		if others := l.onNode[node]; len(others) > 0 && pod.active() {
			l.about(others[0].last, w)(WholeGangs, "pod %s was given the node of pod %s", pod.Name, others[0].Name)
		}
		l.onNode[node] = append(l.onNode[node], pod)
	}
	if pod.Annotations["muster.dev/node-info"] != "" && t.briefed != pod {
		if t.briefed != nil {
			l.about(t.briefed.last, w)(NoSurplusPod, "test %s has started a second driver", t.Name)
		}
		t.briefed = pod
	}
}

func (l *loadTests) settled(now time.Time) {
	for _, t := range l.inOrder {
		over := t.end != nil || t.leaving()
		pods := those(t.pods, func(p *testPod) bool { return p.ours() && !p.gone() })
		for _, pod := range pods {
			if (over && pod.held()) || (t.end != nil && !t.leaving() && pod.active()) {
				l.about(t.last, pod.last)(ItSettles, "pod %s outlasts its test", pod.Name)
			}
		}
		if !over {
			l.checkUnfinished(t, pods, now)
		}
	}
}

func (l *loadTests) checkUnfinished(t *loadTestLife, pods []*testPod, now time.Time) {
	size := len(t.Spec.Servers) + len(t.Spec.Clients) + 1
	switch report := l.about(t.last); {
	case t.Status.StartTime == nil:
		report(ItSettles, "test %s has no status", t.Name)
	case now.Sub(t.deadline()) > time.Minute:
		report(ItSettles, "test %s has outlived its timeout", t.Name)
	case slices.ContainsFunc(pods, (*testPod).decides):
		report(ItSettles, "a pod has decided test %s, which has not ended", t.Name)
	case len(those(pods, (*testPod).active)) < size && t.Status.State == grpcv1.Initializing && !t.givesCause(size):
		report(ItSaysWhy, "test %s lacks pods, and says only %q", t.Name, t.Status.Message)
	}
}

// givesCause goes by status.cause. gRPC's own CRD drops that field, and then the
// message must be more than the count that gRPC's operator writes.
func (t *loadTestLife) givesCause(size int) bool {
	if t.Status.Cause.Message != "" {
		return true
	}
	for created := range size + 1 {
		if t.Status.Message == fmt.Sprintf("load test has created %d/%d required pods", created, size) {
			return false
		}
	}
	return t.Status.Message != ""
}
