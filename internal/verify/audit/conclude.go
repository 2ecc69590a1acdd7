package audit

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"muster.dev/muster/internal/core/plan"
)

const (
	// quietToSettle is how long a history that justifies itself must stand still.
	quietToSettle = 300 * time.Millisecond
	// quietToGiveUp outlasts the longest back-off of client-go's watches and of Job controllers' retries.
	quietToGiveUp = 75 * time.Second
	// restlessPatience ends the wait on a cluster whose jobs are still at work.
	restlessPatience = 10 * time.Second
)

// NoteFault records that a fault fired.
func (r *Recorder) NoteFault(name, request string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults = append(r.faults, Fault{At: time.Now(), Name: name, Request: request})
}

// NoteDelete records a delete by the controller under audit. A watch does not tell who deleted an object.
func (r *Recorder) NoteDelete(uid types.UID, sent time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if first, known := r.deletes[uid]; !known || sent.Before(first) {
		r.deletes[uid] = sent
	}
}

// NoteCreate records when the controller under audit sent the create that made an object.
func (r *Recorder) NoteCreate(uid types.UID, sent time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.creates[uid] = sent
}

// History returns all that has happened so far.
func (r *Recorder) History(ctx context.Context) (*History, error) {
	writes, err := r.writesSoFar(ctx)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range writes {
		sent, deleted := r.deletes[w.Object.GetUID()]
		w.ByController = w.Resource == plan.Pods.Resource && deleted && sent.Before(w.At)
		if w.Change == Added {
			w.Sent = r.creates[w.Object.GetUID()]
		}
	}
	return &History{Writes: writes, Faults: slices.Clone(r.faults), End: End{At: time.Now()}}, nil
}

// AwaitSettled returns the history once the controller has done all that it is going to.
// Faults must have stopped. If the writes never pause, the history ends unsettled.
func (r *Recorder) AwaitSettled(ctx context.Context) (*History, error) {
	var h *History
	start := time.Now()
	lastWrite := time.Now()
	err := wait.PollUntilContextCancel(ctx, quietToSettle, true, func(ctx context.Context) (done bool, err error) {
		before := h
		h, err = r.History(ctx)
		if err != nil {
			return false, err
		}
		if before == nil || len(h.Writes) != len(before.Writes) {
			restless := time.Since(lastWrite) < 2*quietToSettle && time.Since(start) > restlessPatience
			lastWrite = time.Now()
			return restless, nil
		}
		h.End.Settled = true
		pending := slices.ContainsFunc(Judge(h), Finding.OfLiveness)
		return !pending || time.Since(lastWrite) > quietToGiveUp, nil
	})
	return h, err
}
