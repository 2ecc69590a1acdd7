package jobset

import (
	"slices"

	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/kinds/batchjob"
)

// entry is a replicated job that has Jobs.
type entry struct {
	*jobset.ReplicatedJob
	// position is that in the spec.
	position int
	// width is the most pods that each of its Jobs runs at once.
	width int
}

func entriesOf(set *jobset.JobSet) (entries []entry) {
	for i := range set.Spec.ReplicatedJobs {
		if r := &set.Spec.ReplicatedJobs[i]; r.Replicas > 0 {
			width := max(0, batchjob.Width(&r.Template.Spec))
			entries = append(entries, entry{ReplicatedJob: r, position: i, width: width})
		}
	}
	return entries
}

// awaited returns what an entry waits for among those before it. The startup policy InOrder makes that a chain.
func awaited(set *jobset.JobSet, earlier []entry, e entry) []jobset.DependsOn {
	if policy := set.Spec.StartupPolicy; policy != nil && policy.StartupPolicyOrder == jobset.InOrder {
		var all []jobset.DependsOn
		for _, other := range earlier {
			all = append(all, jobset.DependsOn{Name: other.Name, Status: jobset.DependencyReady})
		}
		return all
	}
	return slices.DeleteFunc(slices.Clone(e.DependsOn), func(d jobset.DependsOn) bool {
		return positionOf(earlier, d.Name) < 0
	})
}

func positionOf(entries []entry, name string) int {
	return slices.IndexFunc(entries, func(e entry) bool { return e.Name == name })
}

// wavesOf splits a set wherever all that follows waits for all that precedes to complete. The Jobs of two waves never
// run at one time, so each wave is a gang in its turn, and keeps no room for the next.
func wavesOf(set *jobset.JobSet) (waves [][]entry) {
	entries := entriesOf(set)
	// completed has, for each entry, those that must have completed before it starts.
	completed := make([]intset.Set, len(entries))
	for i, e := range entries {
		for _, dependency := range awaited(set, entries[:i], e) {
			target := positionOf(entries, dependency.Name)
			completed[i] = completed[i].Union(completed[target])
			if dependency.Status == jobset.DependencyComplete {
				completed[i] = completed[i].With(target)
			}
		}
	}
	for i, e := range entries {
		overlaps := func(before intset.Set) bool { return before.Below(i).Len() < i }
		if !slices.ContainsFunc(completed[i:], overlaps) {
			waves = append(waves, nil)
		}
		waves[len(waves)-1] = append(waves[len(waves)-1], e)
	}
	return waves
}

// currentWave returns nil if all have completed. It goes back only for a Job that JobSet has made again.
func (p *pass) currentWave() []entry {
	waves := wavesOf(p.set)
	last := p.ledger.Lineup
	isLast := func(wave []entry) bool {
		_, linedUp := last.Widths[wave[0].Name]
		return linedUp && last.Restarts == p.set.Status.Restarts
	}
	ahead := waves[max(0, slices.IndexFunc(waves, isLast)):]
	atWork := func(wave []entry) bool { return slices.ContainsFunc(p.childrenOf(wave...), child.unfinished) }
	if len(ahead) > 0 && atWork(ahead[0]) {
		return ahead[0]
	}
	if i := slices.IndexFunc(waves, atWork); i >= 0 {
		return waves[i]
	}
	for _, wave := range ahead {
		if slices.ContainsFunc(p.childrenOf(wave...), func(c child) bool { return !c.Complete }) {
			return wave
		}
	}
	return nil
}
