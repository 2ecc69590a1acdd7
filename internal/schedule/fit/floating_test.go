package fit

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func twoNodesOfFourCPUs() *Cluster {
	nodes := []*corev1.Node{newNode(0, Amounts{"cpu": 4000}), newNode(1, Amounts{"cpu": 4000})}
	return New(nil, prepared(nodes))
}

func podsOf(count int, cpus int64) []Demand {
	return []Demand{{Shape: ShapeOf(newPod(Amounts{"cpu": 1000 * cpus})), Count: count}}
}

func sumsOf(cpus int64) []Demand {
	return []Demand{{Shape: Floating(Amounts{"cpu": 1000 * cpus}), Count: 1}}
}

func TestWhatFloatsTakesFromTheTotalsAndFromNoNode(t *testing.T) {
	for name, c := range map[string]struct {
		first, next []Demand
		fits        bool
	}{
		"sums may be more than any node has": {next: sumsOf(8), fits: true},
		"sums are no more than all have":     {next: sumsOf(9)},
		"a pod gets a whole node beside":     {first: sumsOf(4), next: podsOf(1, 4), fits: true},
		"pods get no part of the sums":       {first: sumsOf(5), next: podsOf(4, 1)},
		"sums get what pods leave in pieces": {first: podsOf(2, 3), next: sumsOf(2), fits: true},
		"sums get no part of other sums":     {first: sumsOf(5), next: sumsOf(4)},
	} {
		cluster := twoNodesOfFourCPUs()
		if c.first != nil {
			if _, fits := cluster.Place(c.first, Limits{}); !fits {
				t.Fatalf("%s: the first demand does not fit", name)
			}
		}
		if _, fits := cluster.Place(c.next, Limits{}); fits != c.fits {
			t.Errorf("%s: fits is %t", name, fits)
		}
	}
}

func TestAReservationKeepsSums(t *testing.T) {
	cluster := twoNodesOfFourCPUs()
	now := cluster.Checkpoint()
	placement, _ := cluster.Place(sumsOf(6), Limits{})
	limits := Limits{Reservations: []*Reservation{cluster.Reserve(sumsOf(6), placement)}}
	cluster.Rollback(now)
	if _, fits := cluster.Place(podsOf(2, 1), limits); !fits {
		t.Error("2 CPUs do not fit beside a reservation of 6 out of 8")
	}
	if _, fits := cluster.Place(podsOf(1, 1), limits); fits {
		t.Error("a third CPU fits beside a reservation of 6 out of 8")
	}
}
