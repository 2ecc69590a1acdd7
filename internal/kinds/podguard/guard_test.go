package podguard

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

var node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}

func podGuard() *v1alpha1.PodGuard {
	g := &v1alpha1.PodGuard{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "etcd", UID: "u"}}
	g.Spec.Probe.TCPSocket = &v1alpha1.TCPProbe{Port: 2379}
	return g
}

func operandAt(ip string) *corev1.Pod { return &corev1.Pod{Status: corev1.PodStatus{PodIP: ip}} }

func TestTheBudgetKeepsAllNodesButSoMany(t *testing.T) {
	for _, c := range []struct {
		nodes, want                  int
		maxUnavailable, minAvailable int32
	}{
		{nodes: 3, maxUnavailable: 1, want: 2},
		{nodes: 5, maxUnavailable: 2, want: 3},
		{nodes: 2, maxUnavailable: 5, want: 0},
		{nodes: 2, maxUnavailable: 1, minAvailable: 2, want: 2},
		{nodes: 1, maxUnavailable: 0, want: 0},
		{nodes: 1, maxUnavailable: 1, minAvailable: 2, want: 2},
	} {
		p := &pass{spec: podGuard(), nodes: c.nodes}
		p.spec.Spec.MaxUnavailable = &c.maxUnavailable
		p.spec.Spec.MinAvailable = c.minAvailable
		if got := p.minAvailable(); got != c.want {
			t.Errorf("%+v gives the minimum %d", c, got)
		}
	}
}

func TestAGuardFollowsItsOperandsAddress(t *testing.T) {
	g := podGuard()
	if newGuard(g, node, nil) != nil || newGuard(g, node, operandAt("")) != nil {
		t.Error("there is a guard although there is nothing to probe")
	}
	guard := newGuard(g, node, operandAt("10.0.0.1"))
	for ip, want := range map[string]bool{"10.0.0.1": false, "10.0.0.2": true, "": false} {
		at := &post{guard: guard, wanted: newGuard(g, node, operandAt(ip))}
		if got := at.outdated(); got != want {
			t.Errorf("with the operand at %q, outdated is %t, want %t", ip, got, want)
		}
	}
}

func TestLongNamesStayValidAndDifferent(t *testing.T) {
	g := podGuard()
	g.Name = strings.Repeat("x", longestName)
	first := guardName(g, "n1")
	if len(first) > longestName || first == guardName(g, "n2") {
		t.Errorf("the name is %s", first)
	}
}

func TestAPodSecurityRefusalComesWithItsRemedy(t *testing.T) {
	p := &pass{spec: podGuard()}
	failed := plan.FailedEffect{
		Verb:    plan.Create,
		Target:  plan.Ref{Resource: plan.Pods.Resource},
		Outcome: plan.Refused,
		Message: `violates PodSecurity "baseline:latest"`,
	}
	why := p.describe(failed)
	if why.Reason != tracking.PodSecurity || !strings.Contains(why.Message, "label --overwrite namespace ns ") {
		t.Errorf("got %+v", why)
	}
}
