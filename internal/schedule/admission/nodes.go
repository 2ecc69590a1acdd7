package admission

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/policy"
)

// askOf reads a stored request for nodes, which may be nil.
func askOf(stored *v1alpha1.NodeRequest) *policy.Ask {
	if stored == nil {
		return nil
	}
	a := &policy.Ask{
		Since:    stored.Since.Time,
		Until:    stored.Until.Time,
		Members:  map[string]intset.Set{},
		OneZone:  stored.OneZone,
		Zone:     stored.Zone,
		Groups:   fit.NodeGroups{In: stored.NodeGroups, NotIn: stored.ExcludedNodeGroups},
		Failures: stored.Failures,
	}
	for set, members := range stored.Members {
		a.Members[set] = gang.Members(members)
	}
	if stored.RetryAt != nil {
		a.RetryAt = stored.RetryAt.Time
	}
	return a
}

// lostItsRequest is true under a CRD from before requests for nodes, which keeps only the cause.
func lostItsRequest(status v1alpha1.GangStatus) bool {
	if status.NodeRequest != nil || status.PlacedAt != nil {
		return false
	}
	saysItAsks := tracking.Reason(status.Reason) == tracking.AwaitsNodes
	return saysItAsks || strings.HasSuffix(status.Message, policy.NoAskForOldCRD)
}

// asksForReplacement reports whether a gang that has started asks for a part of its minimum. One that has not loses
// nothing by being taken back, and would keep its seats idle.
func asksForReplacement(r *gang.Roster) bool {
	request := r.Status.NodeRequest
	started := slices.ContainsFunc(r.Sets, func(set *gang.Set) bool { return set.Ungated })
	return request != nil && started && slices.ContainsFunc(r.Sets, func(set *gang.Set) bool {
		return gang.Members(request.Members[set.Name]).Common(set.Needed) > 0
	})
}

// nodeRequestOf is the reverse of askOf. A report stays until the gang asks anew.
func nodeRequestOf(a *policy.Ask, earlier *v1alpha1.NodeRequest) *v1alpha1.NodeRequest {
	if a == nil {
		return nil
	}
	request := &v1alpha1.NodeRequest{
		Since:              metav1.NewTime(a.Since),
		Until:              metav1.NewTime(a.Until),
		Members:            map[string]string{},
		OneZone:            a.OneZone,
		Zone:               a.Zone,
		NodeGroups:         a.Groups.In,
		ExcludedNodeGroups: a.Groups.NotIn,
		Failures:           a.Failures,
	}
	for set, members := range a.Members {
		request.Members[set] = members.String()
	}
	if !a.RetryAt.IsZero() {
		request.RetryAt = new(metav1.NewTime(a.RetryAt))
	}
	if earlier != nil && earlier.Since.Equal(&request.Since) {
		request.Report = earlier.Report
		request.ReportedAt = earlier.ReportedAt
	}
	return request
}

// leaveOutPlaceholders recounts the quotas that have placeholders, or are about to.
func leaveOutPlaceholders(view plan.View, quotas map[string][]*corev1.ResourceQuota, gangs []*parsedGang) {
	standIns := map[string][]*corev1.Pod{}
	for _, g := range gangs {
		if request := g.Status.NodeRequest; request != nil && len(request.Members) > 0 {
			standIns[g.Namespace] = nil
		}
	}
	for _, pod := range podsWithRoom.Find(view, placeholders) {
		standIns[pod.Namespace] = append(standIns[pod.Namespace], pod)
	}
	for namespace, left := range standIns {
		if len(quotas[namespace]) == 0 {
			continue
		}
		pods := slices.Concat(
			podsWithRoom.Find(view, all),
			podsWithRoom.Find(view, unscheduled),
			podsWithRoom.Find(view, unpinned),
		)
		pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.Namespace != namespace })
		for i, quota := range quotas[namespace] {
			quotas[namespace][i] = policy.WithoutPlaceholders(quota, pods, left)
		}
	}
}
