package script

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// createGuard is "guard name {spec}".
func (s *Stage) createGuard(ctx context.Context, line Line) error {
	return s.createFrom(ctx, plan.PodGuards.Resource, line.Word(0), "{spec: "+line.Body+"}")
}

// createMember is "member NODE": a node that guards select, with an operand on it.
func (s *Stage) createMember(ctx context.Context, line Line) error {
	node := line.Word(0)
	if err := s.createFrom(ctx, plan.Nodes.Resource, node, "{metadata: {labels: {role: member}}}"); err != nil {
		return err
	}
	operand := "operand-" + node[max(0, len(node)-8):]
	fields := "{metadata: {labels: {app: operand}}, spec: {nodeName: " + node + "}}"
	// The operand is still there if the node has only just been deleted.
	_ = s.createFrom(ctx, plan.Pods.Resource, operand, fields)
	return nil
}

// drain is "drain NODE [waits|anyhow]". Like kubectl, it cordons the node, lists its pods once, and
// evicts them. It goes on with the same list if it is run again before "uncordon NODE".
func (s *Stage) drain(ctx context.Context, line Line) error {
	node := line.Word(0)
	if _, begun := s.drains[node]; !begun {
		if err := s.edit(ctx, Parse("edit Node/"+node+" {unschedulable: true}")); err != nil {
			return err
		}
		s.drains[node] = slices.DeleteFunc(All(s, plan.Pods), func(pod *corev1.Pod) bool {
			return pod.Spec.NodeName != node || pod.Labels["app"] == "operand"
		})
	}
	waits := false
	for _, pod := range s.drains[node] {
		if now := s.Get(plan.Pods.Resource, pod.Name); now != nil && now.GetUID() == pod.UID {
			err := s.API.Evict(ctx, plan.Pods.Ref(pod), metav1.DeleteOptions{})
			waits = waits || err != nil
		}
	}
	if expected := line.Word(1); expected != "anyhow" && waits != (expected == "waits") {
		return fmt.Errorf("that the drain has to wait is %t", waits)
	}
	return nil
}

func (s *Stage) uncordon(ctx context.Context, line Line) error {
	delete(s.drains, line.Word(0))
	return s.edit(ctx, Parse("edit Node/"+line.Word(0)+" {unschedulable: false}"))
}

func (s *Stage) describeGuard(g *v1alpha1.PodGuard) Facts {
	f := Facts{"problems": "", "images": ""}
	for _, c := range g.Status.Conditions {
		name := strings.ToLower(c.Type)
		f[name] = string(c.Status)
		f[name+"-reason"] = c.Reason
		f[name+"-message"] = c.Message
	}
	for _, problem := range g.Status.Problems {
		f.add("problems", problem.Reason)
	}
	for _, pod := range All(s, plan.Pods) {
		if metav1.IsControlledBy(pod, g) && Active(pod) {
			f.add("images", pod.Spec.Containers[0].Image)
		}
	}
	f.set("guards", g.Status.Guards)
	f.set("ready-guards", g.Status.ReadyGuards)
	f.set("minimum", g.Status.MinAvailable)
	f.set("budgets", len(All(s, plan.Budgets)))
	f.set("made", len(s.PodsOf(g.Name)))
	return f
}
