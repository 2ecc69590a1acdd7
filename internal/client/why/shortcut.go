package why

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/client/forecast"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/schedule/gang"
)

const (
	// Each queue that is tried costs a forecast.
	triedQueues = 32
	shownQueues = 3
	// timeToSubmit is taken off an estimate, since the gap that it has to fit shrinks while the user types.
	timeToSubmit = 30 * time.Second
)

// Shortcuts are changes, any one of which would let a gang start now. They hold for a job that is submitted anew in
// place of the old one, since few fields of a job can be edited.
type Shortcuts struct {
	// Estimate is the longest that would do.
	Estimate Shortcut[time.Duration]
	// Pods is the most that the pod set Set may require.
	Pods   Shortcut[int]
	Set    string
	Queues []Shortcut[string]
}

// Shortcut has the zero Value if there is none.
type Shortcut[T any] struct {
	Value  T
	Evicts []forecast.Ref
}

// trial asks the forecast about variants of one gang. After an error, none starts.
type trial struct {
	cluster *forecast.Cluster
	gang    *v1alpha1.Gang
	now     time.Time
	err     error
}

func (f *Facts) findShortcuts(ctx context.Context, cluster *forecast.Cluster, all *forecast.Forecast) error {
	t := &trial{cluster: cluster, gang: f.Gang, now: f.Now}
	found := &f.Outlook.Shortcuts
	if f.Job.Kind.EstimateField != "" {
		found.Estimate = largest(ctx, t, shorterEstimates(f.Gang, all), func(g *v1alpha1.Gang, d time.Duration) {
			g.Spec.ExpectedSeconds = gang.Seconds(d.Seconds())
		})
	}
	// What a PodGroup asks for in sums does not follow from its pods.
	if sets := f.Gang.Spec.PodSets; len(sets) > 0 && (f.Gang.Spec.Group == nil || len(f.Gang.Spec.Group.Sums) == 0) {
		set := slices.MaxFunc(sets, func(a, b v1alpha1.PodSet) int { return cmp.Compare(required(a), required(b)) })
		found.Set = set.Name
		found.Pods = largest(ctx, t, smallerSizes(set), func(g *v1alpha1.Gang, pods int) { shrink(g, set.Name, pods) })
	}
	for _, queue := range f.otherQueues() {
		evicts, starts := t.starts(ctx, func(g *v1alpha1.Gang) { g.Spec.Queue = queue })
		if starts {
			found.Queues = append(found.Queues, Shortcut[string]{Value: queue, Evicts: evicts})
		}
		if len(found.Queues) == shownQueues {
			break
		}
	}
	return t.err
}

// starts puts the changed gang at the end of the line.
func (t *trial) starts(ctx context.Context, change func(*v1alpha1.Gang)) (evicts []forecast.Ref, starts bool) {
	if t.err != nil {
		return nil, false
	}
	g := t.gang.DeepCopy()
	g.Status = v1alpha1.GangStatus{}
	g.Spec.QueuedAt = metav1.NewTime(t.now)
	change(g)
	all, err := t.cluster.WithGang(g).AtOnce(ctx, t.now)
	if err != nil {
		t.err = err
		return nil, false
	}
	j := all.Find(metav1.GetControllerOfNoCopy(g).UID)
	return j.Evicts, j.Outcome == forecast.Starts
}

// largest bisects rising values. The one that it returns has been tried.
func largest[T any](ctx context.Context, t *trial, values []T, change func(*v1alpha1.Gang, T)) (best Shortcut[T]) {
	fails := func(i int) bool {
		evicts, starts := t.starts(ctx, func(g *v1alpha1.Gang) { change(g, values[i]) })
		if starts {
			best = Shortcut[T]{Value: values[i], Evicts: evicts}
		}
		return !starts
	}
	if len(values) == 0 || fails(0) {
		return best
	}
	sort.Search(len(values)-1, func(i int) bool { return fails(i + 1) })
	return best
}

// shorterEstimates are in whole minutes. A gang may pass a reservation if it ends first, and each reservation begins
// when a job ends that has room now.
func shorterEstimates(g *v1alpha1.Gang, all *forecast.Forecast) (estimates []time.Duration) {
	own := time.Duration(g.Spec.ExpectedSeconds) * time.Second
	for _, j := range all.Jobs {
		if j.End.IsZero() || j.Start.After(all.Now) {
			continue
		}
		estimate := (j.End.Sub(all.Now) - timeToSubmit).Truncate(time.Minute)
		if estimate > 0 && (own == 0 || estimate < own) {
			estimates = append(estimates, estimate)
		}
	}
	slices.Sort(estimates)
	return slices.Compact(estimates)
}

func required(set v1alpha1.PodSet) int { return gang.Members(set.Required).Len() }

func smallerSizes(set v1alpha1.PodSet) (sizes []int) {
	step := max(1, int(set.GroupSize))
	most := required(set)
	for size := step; size < most; size += step {
		sizes = append(sizes, size)
	}
	return sizes
}

// shrink leaves a pod set with so many of its required members, and no others.
func shrink(g *v1alpha1.Gang, name string, pods int) {
	i := slices.IndexFunc(g.Spec.PodSets, func(set v1alpha1.PodSet) bool { return set.Name == name })
	set := &g.Spec.PodSets[i]
	members := slices.Collect(gang.Members(set.Required).All())
	g.Spec.Minimum -= int32(len(members) - pods)
	g.Spec.Size -= int32(gang.Members(set.Members).Len() - pods)
	set.Required = intset.Of(members[:pods]...).String()
	set.Members = set.Required
}

// otherQueues leaves out parents, which are there to divide shares. The forecast knows whom a queue admits.
func (f *Facts) otherQueues() (names []string) {
	for _, q := range f.Queues {
		isLeaf := q.Node != nil && q.Parent != "" && len(q.Node.Children) == 0
		if isLeaf && q.Name != f.Gang.Spec.Queue && q.Node.Obstacle.Reason == "" {
			names = append(names, q.Name)
		}
	}
	return names[:min(len(names), triedQueues)]
}

func (e *explainer) adviseShortcuts() {
	if e.Outlook == nil {
		return
	}
	found := e.Outlook.Shortcuts
	if s := found.Estimate; s.Value > 0 {
		const format = "with an estimate of at most %s, in %s"
		e.adviseShortcut(fmt.Sprintf(format, duration.HumanDuration(s.Value), e.Job.Kind.EstimateField), s.Evicts)
	}
	if s := found.Pods; s.Value > 0 {
		e.adviseShortcut(e.describeSize(found.Set, s.Value), s.Evicts)
	}
	for _, s := range found.Queues {
		e.adviseShortcut("to the queue "+s.Value, s.Evicts)
	}
}

func (e *explainer) adviseShortcut(change string, evicts []forecast.Ref) {
	text := "it would start now if it were submitted " + change
	if len(evicts) > 0 {
		text += ", by evicting " + e.names(evicts)
	}
	e.advise(text)
}

func (e *explainer) describeSize(name string, count int) string {
	sets := e.Gang.Spec.PodSets
	set := sets[slices.IndexFunc(sets, func(set v1alpha1.PodSet) bool { return set.Name == name })]
	size := podCount(count)
	if len(sets) > 1 {
		size += " of " + name
	}
	return fmt.Sprintf("with %s in place of %d", size, gang.Members(set.Members).Len())
}

func podCount(count int) string {
	if count == 1 {
		return "1 pod"
	}
	return fmt.Sprintf("%d pods", count)
}
