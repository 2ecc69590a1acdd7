package follow

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"muster.dev/muster/internal/client/why"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/terminal"
)

const (
	barWidth = 20
	// Without a terminal, a job's counts are printed at most this often.
	plainInterval = time.Second
	// A new cause of waiting is printed at most this often, since it names whichever pod is first.
	causeInterval = 30 * time.Second
)

// printed is the last line of one sort that was printed for a job.
type printed struct {
	text string
	at   time.Time
}

// isOutdated reports whether text is new, and enough time has passed to print it.
func (p printed) isOutdated(text string, now time.Time, interval time.Duration) bool {
	return text != p.text && now.Sub(p.at) >= interval
}

func (f *Follower) showProgress(now time.Time) {
	var bars []string
	for _, job := range f.jobs {
		if !job.underWay() {
			continue
		}
		bars = append(bars, job.bar(now))
		counts := job.State.Counts()
		if !f.display.live && job.State.Phase != "" && job.lastCounts.isOutdated(counts, now, plainInterval) {
			job.lastCounts = printed{text: counts, at: now}
			f.display.Notice("%s: %s", job.Title(), counts)
		}
		f.showCause(job, now)
	}
	f.display.setBars(bars)
}

func (f *Follower) showCause(job *Job, now time.Time) {
	reason := job.State.Blocker.Reason
	// The job's pods bring the news of an eviction.
	if reason == tracking.Evicted {
		return
	}
	cause, _ := job.cause(now)
	beginsToEvict := reason == tracking.Evicting && job.lastReason != reason
	if cause != "" && (beginsToEvict || job.lastCause.isOutdated(cause, now, causeInterval)) {
		job.lastCause = printed{text: cause, at: now}
		job.lastReason = reason
		f.display.Notice("%s is waiting: %s", job.Title(), cause)
	}
}

func (j *Job) bar(now time.Time) string {
	s := j.State
	total := max(s.Wanted, s.Succeeded+s.Active, 1)
	done := barWidth * s.Succeeded / total
	busy := (barWidth*(s.Succeeded+s.Active) + total - 1) / total
	cells := strings.Repeat("█", done) + strings.Repeat("▒", busy-done) + strings.Repeat("·", barWidth-busy)
	return fmt.Sprintf("%s %s  %s  %s", cells, j.Title(), s.Counts(), now.Sub(j.submitted).Truncate(time.Second))
}

// Summarise prints how each job ended. Call it once all pods' output has arrived.
func (d *Display) Summarise(jobs []*Job, now time.Time) {
	for _, job := range jobs {
		d.Notice("%s", strings.Join(job.summary(d, now), "\n  "))
	}
}

func (j *Job) phase() string {
	phase := j.State.Phase
	switch {
	case !j.Submitted():
		return "Not submitted"
	case !j.finished():
		phase = "Unfinished"
	}
	if j.State.Reason != "" {
		phase += " (" + j.State.Reason + ")"
	}
	return phase
}

func (j *Job) took(now time.Time) time.Duration {
	return cmp.Or(j.ended, now).Sub(cmp.Or(j.submitted, now))
}

func (j *Job) summary(d *Display, now time.Time) []string {
	s := j.State
	if !j.Submitted() {
		return []string{j.Title() + ": " + j.phase()}
	}
	outcome := j.phase()
	if !s.Uncounted {
		outcome += ", " + s.Counts()
	}
	lines := []string{fmt.Sprintf("%s: %s, in %s", j.Title(), outcome, j.took(now).Round(10*time.Millisecond))}
	if s.Outcome == workload.Succeeded {
		return lines
	}
	if waiting, _ := j.cause(now); !j.finished() && j.Stall == "" && waiting != "" {
		lines = append(lines, "was waiting: "+terminal.Plain(waiting))
	}
	if j.Stall != "" {
		lines = append(lines, "cannot progress: "+terminal.Plain(j.Stall))
	}
	if s.Message != "" {
		lines = append(lines, terminal.Plain(s.Message))
	}
	lines = append(lines, s.Notes...)
	ganged := j.kind.Queue(j.typed) != ""
	if suspect := why.Culprit(s, ganged, j.failures); suspect != nil {
		lines = append(lines, terminal.Plain(suspect.String()))
		for _, line := range d.tails.Of(suspect.Pod.UID, suspect.Source().Container) {
			lines = append(lines, "| "+line)
		}
	}
	return lines
}
