package timeline

import (
	"cmp"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/client/why"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/topology"
	"muster.dev/muster/internal/terminal"
	"muster.dev/muster/internal/verify/audit"
)

// job is the bar of a job, which runs from when its first pod does.
type job struct {
	bar
	Pauses []pause `json:"pauses,omitempty"`
	Queue  string  `json:"queue,omitempty"`

	// evictedAt has the times at which its whole gang was evicted.
	evictedAt []seconds
	index     int
	// parent is nil unless another job of the page has made this one.
	parent  *job
	retries int
	// failures are those since the last retry, and none that a delete caused.
	failures []*why.Failure
	// gangs has the state of each of its Gangs, by name.
	gangs map[string]v1alpha1.GangStatus
}

func isJob(w *audit.Write) bool { return kinds.All.JobOf(w.Resource.GroupVersionKind) != nil }

func titleOf(obj metav1.Object, name string) string { return titleIn(obj.GetNamespace(), name) }

func titleIn(namespace, name string) string {
	if namespace != metav1.NamespaceDefault {
		name += " in " + namespace
	}
	return terminal.Plain(name)
}

func (t *timeline) observeJob(w *audit.Write) {
	if !isJob(w) {
		return
	}
	kind := kinds.All.JobOf(w.Resource.GroupVersionKind)
	at := t.at(w.At)
	j := t.jobs[w.Object.GetUID()]
	if j == nil {
		j = t.addJob(kind, w.Object, at)
		j.parent = t.ownerOf(w.Object)
	}
	state := kind.State(w.Object)
	j.observe(state, at)
	switch {
	case state.Outcome == workload.Succeeded:
		j.end(at, succeeded)
	case state.Outcome == workload.Failed:
		j.end(at, failed)
	case w.Change == audit.Removed:
		j.end(at, stopped)
	}
}

func (t *timeline) addJob(kind *workload.Kind, obj metav1.Object, at seconds) *job {
	j := &job{
		bar:   bar{Name: titleOf(obj, kinds.All.TitleOf(kind, obj)), Created: at, Outcome: unfinished},
		index: len(t.Jobs),
		gangs: map[string]v1alpha1.GangStatus{},
	}
	t.Jobs = append(t.Jobs, j)
	t.jobs[obj.GetUID()] = j
	return j
}

func (j *job) observe(state workload.State, at seconds) {
	cause := cmp.Or(state.Message, state.Blocker.Message)
	j.Facts = facts(state.Counts(), state.Reason, cause, strings.Join(state.Notes, "; "))
	if state.Blocker.Reason != "" {
		j.waitsFor(state.Blocker.Message)
	}
	if state.Retries > j.retries {
		j.markRetry(at, state)
	}
}

// markRetry adds the first failure since the last retry, unless the job itself names that pod.
func (j *job) markRetry(at seconds, state workload.State) {
	text := fmt.Sprintf("Retry %d", state.Retries)
	if state.RetryCause != "" {
		text += ": " + state.RetryCause
	}
	culprit := why.Culprit(workload.State{Message: state.RetryCause}, true, j.failures)
	if culprit != nil && !strings.Contains(state.RetryCause, culprit.Pod.Name) {
		text += ". Before it, " + culprit.String()
	}
	j.mark(at, restart, "%s", text)
	j.retries = state.Retries
	j.failures = nil
}

func (t *timeline) ownerOf(obj metav1.Object) *job {
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
		return t.jobs[owner.UID]
	}
	return nil
}

func (t *timeline) observeGang(w *audit.Write) {
	g, is := w.Object.(*v1alpha1.Gang)
	j := t.ownerOf(w.Object)
	if !is || j == nil {
		return
	}
	at := t.at(w.At)
	before := j.gangs[g.Name]
	t.markEvictions(j, g, before.Evictions, at)
	takenBack := g.Status.State == v1alpha1.GangTakenBack && before.State != v1alpha1.GangTakenBack
	switch {
	case takenBack && gang.EvictedWhole(g.Status):
		j.evictedAt = append(j.evictedAt, at)
	case takenBack:
		j.mark(at, restart, "Gang taken back: %s", g.Status.Message)
	case g.Status.PlacedAt != nil && before.PlacedAt == nil:
		text := fmt.Sprintf("Gang of %d admitted from the queue %s", g.Spec.Size, g.Spec.Queue)
		text += inDomains(g.Status.Domains)
		if before.Message != "" {
			text += ". Until then: " + before.Message
		}
		j.mark(at, admission, "%s", text)
	case len(g.Status.Domains) > 0 && inDomains(g.Status.Domains) != inDomains(before.Domains):
		j.mark(at, admission, "Gang given more room%s", inDomains(g.Status.Domains))
	}
	j.gangs[g.Name] = g.Status
	if g.Status.Claim != nil {
		t.claimants[g.Status.Claim.ID] = j
	}
}

// inDomains is a clause that is empty for a gang without a topology.
func inDomains(domains []v1alpha1.Domain) string {
	if len(domains) == 0 {
		return ""
	}
	return ", in " + topology.Describe(domains)
}

// facts leaves out the empty ones.
func facts(texts ...string) (lines []string) {
	for _, text := range texts {
		if text != "" {
			lines = append(lines, terminal.Plain(text))
		}
	}
	return lines
}
