package placeholder

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

const (
	// reportInterval spares the Gang and its job a write for each event of each placeholder.
	reportInterval = 10 * time.Second
	longestReport  = 400
)

// Events are those about pods, without the many that kubelets and the scheduler send.
var Events = func() plan.Typed[*corev1.Event] {
	events := plan.Declare[corev1.Event](corev1.SchemeGroupVersion.WithKind("Event"), "events")
	events.FieldSelector = "involvedObject.kind=Pod,source!=kubelet,source!=default-scheduler,source!=muster-node"
	events.Trim = func(obj plan.Object) { trimEvent(obj.(*corev1.Event)) }
	// The API server has no cache of events, so a cluster that does not autoscale is spared the lists.
	events.Awaits = &plan.Need{Resource: plan.Gangs.Resource, Test: asksForNodes}
	return events
}()

func asksForNodes(g plan.Object) bool { return g.(*v1alpha1.Gang).Status.NodeRequest != nil }

// trimEvent leaves only the identity of an event that is about no placeholder.
func trimEvent(event *corev1.Event) {
	if gangOfEvent(event).Name == "" {
		*event = corev1.Event{ObjectMeta: event.ObjectMeta}
	}
}

var eventsByGang = Events.IndexBy(func(event *corev1.Event) []string {
	if key := gangOfEvent(event); key.Name != "" {
		return []string{key.String()}
	}
	return nil
})

// gangOfEvent goes by the name of the pod. The key's name is "" unless that may be a placeholder.
func gangOfEvent(event *corev1.Event) plan.Key {
	about := event.InvolvedObject
	end := strings.LastIndex(about.Name, nameInfix)
	return plan.Key{Namespace: event.Namespace, Name: about.Name[:max(0, end)]}
}

// report brings the report of a gang whose request stands up to date, or has the plan come back for that.
func report(s plan.Snapshot, g *v1alpha1.Gang, placeholders []*corev1.Pod, p *plan.Plan) []plan.Effect {
	request := g.Status.NodeRequest
	text := cmp.Or(refusal(s.FailedEffects), lastWord(s, placeholders))
	text = fmt.Sprintf("%.*s", longestReport, text)
	outdatedRefusal := text == "" && strings.HasPrefix(request.Report, refusalPrefix)
	if text == request.Report || (text == "" && !outdatedRefusal) {
		return nil
	}
	if at := request.ReportedAt; at != nil && at.Add(reportInterval).After(s.Now) {
		p.RecheckBy(at.Add(reportInterval))
		return nil
	}
	changes := plan.Fields{"report": text, "reportedAt": metav1.NewTime(s.Now)}
	patch := plan.Fields{"status": plan.Fields{"nodeRequest": changes}}
	return []plan.Effect{plan.Gangs.PatchStatus(g, types.MergePatchType, patch).IfUnchanged(g)}
}

const refusalPrefix = "the API server refuses its placeholders: "

func refusal(failures []plan.FailedEffect) string {
	for _, failed := range failures {
		if failed.Outcome == plan.Refused && failed.Target.Resource == plan.Pods.Resource {
			return refusalPrefix + failed.Message
		}
	}
	return ""
}

// lastWord quotes the latest event of the placeholders. One that is turned down matters more than any that is served.
func lastWord(s plan.Snapshot, placeholders []*corev1.Pod) string {
	if !s.View.Listed(Events.Resource) {
		return ""
	}
	latest := map[types.UID]*corev1.Event{}
	for _, event := range eventsByGang.Find(s.View, s.Key.String()) {
		pod := event.InvolvedObject.UID
		if latest[pod] == nil || !timeOf(event).Before(timeOf(latest[pod])) {
			latest[pod] = event
		}
	}
	var words []*corev1.Event
	for _, pod := range placeholders {
		if event := latest[pod.UID]; event != nil {
			words = append(words, event)
		}
	}
	if slices.ContainsFunc(words, turnsDown) {
		words = slices.DeleteFunc(words, func(event *corev1.Event) bool { return !turnsDown(event) })
	}
	if len(words) == 0 {
		return ""
	}
	last := slices.MaxFunc(words, func(a, b *corev1.Event) int { return timeOf(a).Compare(timeOf(b)) })
	reporter := cmp.Or(last.Source.Component, last.ReportingController, "the autoscaler")
	return reporter + " reports: " + aboutOwnPools(last.Message)
}

// aboutOwnPools shortens a refusal by Karpenter, which has a clause for each NodePool. Those of the pools that the pod
// does not ask for would leave no room for the one that matters.
func aboutOwnPools(message string) string {
	ofOtherPool := func(clause string) bool {
		return strings.Contains(clause, "incompatible requirements") || strings.Contains(clause, "did not tolerate")
	}
	clauses := slices.DeleteFunc(strings.Split(message, "; "), ofOtherPool)
	return cmp.Or(strings.Join(clauses, "; "), message)
}

func turnsDown(event *corev1.Event) bool {
	return event.Type == corev1.EventTypeWarning || event.Reason == "NotTriggerScaleUp"
}

func timeOf(event *corev1.Event) time.Time {
	if event.Series != nil {
		return event.Series.LastObservedTime.Time
	}
	return cmp.Or(event.LastTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time)
}
