package podgroup

import (
	"slices"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// census sorts a group's pods. Those that have failed or are being deleted are in no list, unless they are stale.
type census struct {
	// waiting pods are gated, and in the order in which they are to start.
	waiting []*guest
	// started pods run in the current Gang, and outside ones run in none or in an earlier one.
	started, outside []*guest
	done             []*guest
	// stale pods were started by the Gang that was taken back last, and have yet to go.
	stale    []*guest
	stranded []*guest
}

func (p *pass) takeCensus() (c census) {
	for _, pod := range p.pods {
		switch {
		case pod.done():
			c.done = append(c.done, pod)
		case p.isStale(pod):
			c.stale = append(c.stale, pod)
		case pod.waits():
			c.waiting = append(c.waiting, pod)
		case tracking.Stranded(pod.Pod):
			c.stranded = append(c.stranded, pod)
		case pod.runs() && p.startedHere(pod):
			c.started = append(c.started, pod)
		case pod.runs():
			c.outside = append(c.outside, pod)
		}
	}
	slices.SortFunc(c.waiting, firstToStart)
	return c
}

// isStale covers a victim that has failed for the loss of its peers, which its operator would count against the job.
// A pod that had failed by itself stays for all to see.
func (p *pass) isStale(pod *guest) bool {
	if !gang.Enrolled(pod.Pod) || gang.KeyOf(pod.Pod).Name != p.ledger.Stopping {
		return false
	}
	return !tracking.Ended(pod.Pod) || pod.DeletionTimestamp != nil || gang.Marked(pod.Pod)
}

func (p *pass) startedHere(pod *guest) bool {
	roster := p.Gang.Roster()
	return roster != nil && p.Gang.InRound(pod.Pod) && gang.Belongs(pod.Pod, roster.Gang)
}

// counted are the pods that make up a part of the minimum, and need no seat.
func (c census) counted() []*guest { return slices.Concat(c.done, c.outside) }

// present are all that do or could make up the minimum.
func (c census) present() []*guest { return slices.Concat(c.done, c.outside, c.started, c.waiting) }
