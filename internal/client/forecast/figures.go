package forecast

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// QueueRecord is how the jobs that name one queue have fared in a replay.
type QueueRecord struct {
	// Name is empty for the jobs that are no gangs.
	Name    string `json:"name"`
	Jobs    int    `json:"jobs"`
	Started int    `json:"started"`
	// Waits are from arrival to first start, of the jobs that started.
	Waits     WaitFigures `json:"waits"`
	Evictions int         `json:"evictions"`
	// Use is the part of the nodes' resources that the jobs had, from 0 to 1, on average over the replay.
	Use map[corev1.ResourceName]float64 `json:"use"`
}

// WaitFigures are in seconds.
type WaitFigures struct {
	Median  float64 `json:"medianSeconds"`
	P95     float64 `json:"p95Seconds"`
	Longest float64 `json:"longestSeconds"`
}

func (r *Replay) sumUp() {
	byQueue := map[string][]*ReplayedJob{}
	for _, j := range r.Jobs {
		byQueue[j.Queue] = append(byQueue[j.Queue], j)
	}
	for _, name := range slices.Sorted(maps.Keys(byQueue)) {
		r.Queues = append(r.Queues, r.recordOf(name, byQueue[name]))
	}
}

func (r *Replay) recordOf(name string, jobs []*ReplayedJob) *QueueRecord {
	record := &QueueRecord{Name: name, Jobs: len(jobs), Use: map[corev1.ResourceName]float64{}}
	var waits []time.Duration
	for _, j := range jobs {
		if len(j.Stints) > 0 {
			waits = append(waits, j.Start.Sub(j.Arrival))
		}
		record.Evictions += len(j.Evictions)
		r.addUse(record.Use, j)
	}
	slices.Sort(waits)
	record.Started = len(waits)
	record.Waits = WaitFigures{
		Median:  percentile(waits, 50),
		P95:     percentile(waits, 95),
		Longest: percentile(waits, 100),
	}
	return record
}

func (r *Replay) addUse(use map[corev1.ResourceName]float64, j *ReplayedJob) {
	span := r.To.Sub(r.From).Seconds()
	if span == 0 {
		return
	}
	for _, stint := range j.Stints {
		for _, tenure := range stint.Tenures {
			part := cmp.Or(tenure.To, r.To).Sub(tenure.From).Seconds() / span
			for name, amount := range tenure.Shape.Needs {
				if name != corev1.ResourcePods && r.Capacity[name] > 0 {
					use[name] += part * float64(amount) / float64(r.Capacity[name])
				}
			}
		}
	}
}

// percentile goes by the nearest rank, so it is a wait that some job had. It is 0 if there is none.
func percentile(sorted []time.Duration, percent float64) float64 {
	if len(sorted) == 0 {
		return 0
	}
	return sorted[int(math.Ceil(percent*float64(len(sorted))/100))-1].Seconds()
}
