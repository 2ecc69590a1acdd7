package fit

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The twin is built anew for each gang, and so remembers nothing.
func TestWhatARoomRemembersChangesNoPlacement(t *testing.T) {
	placed := 0
	refused := 0
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		pool := func() map[string]string { return map[string]string{"pool": fmt.Sprint(random.IntN(2))} }
		amounts := func(most int64) Amounts {
			return Amounts{
				"pods":            110,
				"cpu":             1000 * (1 + random.Int64N(most)),
				"example.com/gpu": random.Int64N(most) / 2,
			}
		}
		var nodes []*corev1.Node
		for i := range 20 {
			nodes = append(
				nodes,
				&corev1.Node{
					ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i), Labels: pool()},
					Status:     corev1.NodeStatus{Allocatable: amounts(16).List()},
				},
			)
		}
		kept := New(nil, nodes, nil)
		var occupants []Occupant
		for range 30 {
			var demands []Demand
			for range 1 + random.IntN(2) {
				pod := &corev1.Pod{
					Spec: corev1.PodSpec{
						NodeSelector: pool(),
						Containers: []corev1.Container{
							{Resources: corev1.ResourceRequirements{Requests: amounts(3).List()}},
						},
					},
				}
				demands = append(demands, Demand{Pod: pod, Needs: NeedsOf(pod), Count: 1 + random.IntN(6)})
			}
			want, wantCause := New(nil, nodes, occupants).Place(demands, Limits{})
			got, cause := kept.Place(demands, Limits{})
			if diff := cmp.Diff(want, got) + cmp.Diff(wantCause, cause); diff != "" {
				t.Fatalf("seed %d: %s", seed, diff)
			}
			for i, names := range got {
				for _, name := range names {
					occupants = append(occupants, Occupant{Pod: demands[i].Pod, Node: name, Needs: demands[i].Needs})
				}
			}
			if cause == "" {
				placed++
			} else {
				refused++
			}
		}
	}
	if placed < 100 || refused < 100 {
		t.Errorf("%d gangs were placed and %d refused, which tests too little", placed, refused)
	}
}

func TestNoPodsAreAlikeBesideOneThatRepelsSome(t *testing.T) {
	now := New(nil, []*corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "node"}}}, nil)
	later := now.Emptied()
	demands := []Demand{{Pod: &corev1.Pod{}, Count: 1}}
	repelling := &corev1.Affinity{
		PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{}},
		},
	}
	later.Add(Occupant{Pod: &corev1.Pod{Spec: corev1.PodSpec{Affinity: repelling}}, Node: "node"})
	if now.Likeness(demands, Limits{}) == "" || now.Likeness(demands, Limits{Later: later}) != "" ||
		later.Likeness(demands, Limits{}) != "" {
		t.Error("a likeness should be given only where no room has such a pod")
	}
}
