package controller

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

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

func TestAlertsNameMetricsThatExist(t *testing.T) {
	rules, err := os.ReadFile("../../deploy/monitoring/alerts.yaml")
	if err != nil {
		t.Fatal(err)
	}
	descriptions := make(chan *prometheus.Desc, 1000)
	described := ""
	metrics.Registry.(prometheus.Collector).Describe(descriptions)
	for len(descriptions) > 0 {
		described += (<-descriptions).String()
	}
	names := regexp.MustCompile(`muster_\w+`).FindAllString(string(rules), -1)
	if len(names) == 0 {
		t.Fatal("the rules name no metric")
	}
	for _, name := range names {
		if !strings.Contains(described, `"`+name+`"`) {
			t.Errorf("there is no metric %s", name)
		}
	}
}
