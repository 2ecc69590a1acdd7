package controller

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

func TestATakeBackCountsOnceItIsStored(t *testing.T) {
	g := &v1alpha1.Gang{Spec: v1alpha1.GangSpec{Queue: "night"}, Status: v1alpha1.GangStatus{Reason: "NotBound"}}
	takeBacks.Reset()
	for _, outcome := range []plan.Outcome{plan.Conflicted, plan.Unknown, plan.Applied} {
		countEffect(plan.Gangs.WriteStatus(g).Reaching(plan.TakenBack, true), outcome)
	}
	if got := testutil.ToFloat64(takeBacks.WithLabelValues("night", "NotBound")); got != 1 {
		t.Errorf("it counts %v times", got)
	}
}
