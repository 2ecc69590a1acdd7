package why

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/schedule/fit"
)

func TestAGangThatCanNeverFitIsNotToldToWait(t *testing.T) {
	for _, c := range []struct {
		nodes, quota int64
		want         string
	}{
		{nodes: 3, quota: 4, want: "ask for less, or add nodes"},
		{nodes: 4, quota: 3, want: "ask for less, or raise the quota"},
		{nodes: 4, quota: 4, want: adviceForQuota},
	} {
		facts := factsAboutGang(t, "{reason: Quota, message: text}")
		facts.Gang.Spec.PodSets = []v1alpha1.PodSet{{Name: "w", Members: "0-9", Required: "0-3", Requests: cpus(1)}}
		facts.Allocatable = fit.Amounts{corev1.ResourceCPU: 1000 * c.nodes, corev1.ResourcePods: 110}
		hard := corev1.ResourceList{corev1.ResourceRequestsCPU: cpus(c.quota)[corev1.ResourceCPU]}
		facts.Quotas = []*corev1.ResourceQuota{{Spec: corev1.ResourceQuotaSpec{Hard: hard}}}
		if got := strings.Join(Explain(facts).Advice, "; "); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
