package policy

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/queues"
)

var sharingSeeds = flag.Uint64("sharing-seeds", 700, "how many clusters to share")

// seen counts what the seeds have put to the test.
type seen map[string]int

// checkClaim compares a new claim with the twin.
func (w *sharingWorld) checkClaim(t twin, claim *Claim, seen seen) error {
	var losses []loss
	for _, victim := range claim.Victims {
		seen[string(victim.Cause)]++
		if len(victim.Members) == 0 {
			losses = append(losses, loss{job: w.job(victim.Job), member: -1})
		}
		for member := range victim.Members["w"].All() {
			seen["part"]++
			losses = append(losses, loss{job: w.job(victim.Job), member: member})
		}
	}
	if !t.starts(losses) || !t.fair(losses) {
		return fmt.Errorf("the claim of %s does not pay off, or is unfair", t.claimant.name)
	}
	for _, l := range losses {
		if !t.permitted(l) {
			return fmt.Errorf("%s may not evict %s", t.claimant.name, l.job.name)
		}
		if t.starts(without(losses, l)) {
			return fmt.Errorf("%s could spare member %d of %s", t.claimant.name, l.member, l.job.name)
		}
	}
	return nil
}

// checkRest looks for a gang that waits although it could evict.
func (w *sharingWorld) checkRest(sharing Sharing, d Decision) error {
	for i, j := range w.jobs {
		t := twin{sharingWorld: w, Sharing: sharing, claimant: j}
		if j.claim != nil {
			return fmt.Errorf("the claim of %s stands for ever", j.name)
		}
		if !j.placedAt.IsZero() || j.chain == longestChain {
			continue
		}
		losses, found := t.anyWay()
		cause := d.Outcomes[i].Cause
		if found && !t.isBehindItsOwnQueue(d.Reservations) && !t.wouldBorrowFromWaiting() {
			return fmt.Errorf("%s could evict %d, and %s", j.name, len(losses), cause.Message)
		}
	}
	return nil
}

// checkRoom counts the present, and the time when all claimants have started.
func (w *sharingWorld) checkRoom() error {
	now := map[string]fit.Amounts{}
	later := map[string]fit.Amounts{}
	for name, allocatable := range w.nodes {
		now[name] = maps.Clone(allocatable)
		later[name] = maps.Clone(allocatable)
	}
	for _, pod := range w.stopping {
		now[pod.Node].Add(pod.Shape.Needs, -1)
	}
	var doomed []loss
	for _, j := range w.jobs {
		for _, node := range j.seats {
			now[node].Add(j.shape.Needs, -1)
		}
		if j.claim != nil {
			doomed = append(doomed, w.untouched(j.claim)...)
		}
	}
	twin{sharingWorld: w}.pods(doomed, func(j *job, node string) { later[node].Add(j.shape.Needs, -1) })
	for name := range w.nodes {
		if slices.Min(slices.Collect(maps.Values(now[name]))) < 0 {
			return fmt.Errorf("%s is overbooked", name)
		}
		if slices.Min(slices.Collect(maps.Values(later[name]))) < 0 {
			return fmt.Errorf("claimed room on %s was given away", name)
		}
	}
	return nil
}

func (w *sharingWorld) untouched(claim *Claim) (losses []loss) {
	for _, victim := range claim.Victims {
		j := w.job(victim.Job)
		if slices.Contains(j.evictedFor, claim.ID) {
			continue
		}
		if len(victim.Members) == 0 {
			losses = append(losses, loss{job: j, member: -1})
		}
		for member := range victim.Members["w"].All() {
			losses = append(losses, loss{job: j, member: member})
		}
	}
	return losses
}

// step makes and stores one decision.
func (w *sharingWorld) step(seen seen) (atRest bool, err error) {
	w.now = w.now.Add(time.Second)
	in := w.input()
	d := Decide(in)
	sharing := SharingOf(in)
	placesAny := slices.ContainsFunc(d.Outcomes, func(o Outcome) bool { return len(o.Seats) > 0 })
	for i, outcome := range d.Outcomes {
		j := w.jobs[i]
		// The twin does not know which placements came before the claim.
		if outcome.Claim != nil && j.claim == nil && !placesAny {
			err = errors.Join(
				err,
				w.checkClaim(twin{sharingWorld: w, Sharing: sharing, claimant: j}, outcome.Claim, seen),
			)
		}
		if j.claim != nil && outcome.Claim == nil && !outcome.Placed && len(w.untouched(j.claim)) == 0 {
			err = errors.Join(err, fmt.Errorf("the victims of %s were evicted for nothing", j.name))
		}
	}
	if !w.store(d) && len(w.stopping) == 0 {
		return true, w.checkRest(sharing, d)
	}
	err = errors.Join(err, w.checkRoom())
	w.stopping = slices.DeleteFunc(w.stopping, func(Pod) bool { return w.IntN(2) == 0 })
	return false, err
}

// play lets jobs come in waves, each of which must come to rest.
func (w *sharingWorld) play(seen seen) error {
	for range 6 {
		for range 1 + w.IntN(3) {
			w.submit()
		}
		w.evictions = 0
		for steps := 0; ; steps++ {
			atRest, err := w.step(seen)
			if err != nil {
				return err
			}
			if atRest {
				break
			}
			if steps == 300 {
				return fmt.Errorf("%d evictions, and no rest", w.evictions)
			}
		}
	}
	return nil
}

func TestEvictionsAgreeWithANaiveTwinAndStop(t *testing.T) {
	seen := seen{}
	for seed := range *sharingSeeds {
		if err := newSharingWorld(seed).play(seen); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
	for _, kind := range []string{string(v1alpha1.Reclaim), string(v1alpha1.Preempt), "part"} {
		if seen[kind] < 30 {
			t.Errorf("only %d victims were of the kind %s", seen[kind], kind)
		}
	}
}

func TestAChainOfEvictionsThatWouldGoRoundEnds(t *testing.T) {
	for _, seed := range []uint64{7920} {
		if newCrowdedWorld(seed).comesToRest(func(j *job) { j.chain = 0 }) {
			t.Errorf("seed %d no longer goes round if chains are not counted", seed)
		}
		if !newCrowdedWorld(seed).comesToRest(func(*job) {}) {
			t.Errorf("seed %d goes round", seed)
		}
	}
}

// comesToRest edits all jobs before each decision.
func (w *sharingWorld) comesToRest(edit func(*job)) bool {
	for range 5 {
		w.submitSmall()
		w.submitSmall()
		for steps := 0; w.storeAtOnce(); steps++ {
			if steps == 200 {
				return false
			}
			for _, j := range w.jobs {
				edit(j)
			}
		}
	}
	return true
}

func newCrowdedWorld(seed uint64) *sharingWorld {
	w := newSharingWorld(seed)
	maps.DeleteFunc(w.nodes, func(name string, _ fit.Amounts) bool { return name > "n1" })
	if seed%2 == 0 {
		w.queues = w.queues[:2]
	}
	for _, q := range w.queues {
		q.Annotations[queues.EvictAnnotation] = "reclaim,preempt"
		q.Spec.Reclaimable = nil
	}
	return w
}

func (w *sharingWorld) submitSmall() {
	w.submit()
	j := w.jobs[len(w.jobs)-1]
	j.evictable = true
	if w.IntN(2) == 0 {
		j.size -= j.minimum - 1
		j.minimum = 1
	}
}

// storeAtOnce makes a decision after which all victims stop at once, and reports whether anything has happened.
func (w *sharingWorld) storeAtOnce() bool {
	w.now = w.now.Add(time.Second)
	changed := w.store(Decide(w.input())) || len(w.stopping) > 0
	w.stopping = nil
	return changed
}
