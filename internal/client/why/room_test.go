package why

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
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
		facts.Cluster = nodes(c.nodes)
		hard := corev1.ResourceList{corev1.ResourceRequestsCPU: cpus(c.quota)[corev1.ResourceCPU]}
		facts.Quotas = []*corev1.ResourceQuota{{Spec: corev1.ResourceQuotaSpec{Hard: hard}}}
		if got := strings.Join(Explain(facts).Advice, "; "); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAGangThatFitsOnlyInItsSumsIsNotToldToWait(t *testing.T) {
	const apart = `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
		[{topologyKey: kubernetes.io/hostname, labelSelector: {}}]}}`
	for name, c := range map[string]struct {
		cpus int64
		spec string
		fits bool
	}{
		"a pod for each node":   {cpus: 3},
		"on one chosen node":    {cpus: 2, spec: "nodeSelector: {kubernetes.io/hostname: n0}"},
		"apart from each other": {cpus: 1, spec: strings.ReplaceAll(apart, "\n\t\t", " ")},
		"with a volume": {
			cpus: 2,
			spec: "volumes: [{name: v, persistentVolumeClaim: {claimName: v}}]",
			fits: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			facts := factsAboutGang(t, "{reason: Queued, message: is behind another}")
			facts.Cluster = nodes(5, 5)
			template := decode[corev1.PodTemplateSpec](t, "{spec: {"+c.spec+"}}")
			set := v1alpha1.PodSet{
				Name:     "w",
				Members:  "0-2",
				Required: "0-2",
				Requests: cpus(c.cpus),
				Template: *template,
			}
			facts.Gang.Spec.PodSets = []v1alpha1.PodSet{set}
			if c.fits {
				wantAnswer(t, facts, "!empty", "help: wait")
			} else {
				wantAnswer(t, facts, "would not fit even if the cluster were empty", "!help: wait")
			}
		})
	}
}

func TestWithoutTheNodesOnlyAReservedGangIsToldToWait(t *testing.T) {
	for reason := range withoutWaiting {
		facts := factsAboutGang(t, "{message: text, reason: "+string(reason)+"}")
		facts.Cluster = nil
		if advice := strings.Join(Explain(facts).Advice, "; "); advice == "" || strings.Contains(advice, "wait") {
			t.Errorf("%s: got %q", reason, advice)
		}
		facts.Gang.Status.Reserved = true
		wantAnswer(t, facts, "wait")
	}
}

func TestWithoutItsGangNoJobIsToldToWait(t *testing.T) {
	for reason := range withoutWaiting {
		facts := factsAbout(workload.State{Blocker: tracking.Blocker{Reason: reason, Message: "text"}})
		if advice := strings.Join(Explain(facts).Advice, "; "); advice == "" || strings.Contains(advice, "wait") {
			t.Errorf("%s: got %q", reason, advice)
		}
	}
}

func TestOnePodIsNotPlural(t *testing.T) {
	facts := factsAboutGang(t, "{reason: NoRoom, message: text}")
	facts.Gang.Spec.PodSets = []v1alpha1.PodSet{{Name: "w", Members: "0", Required: "0"}}
	for _, node := range facts.Cluster.Nodes {
		delete(node.Status.Allocatable, corev1.ResourcePods)
	}
	wantAnswer(t, facts, "needs 1 pod,")
}
