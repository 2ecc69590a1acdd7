package cronjob

import (
	"cmp"
	"errors"
	"fmt"
	"sort"
	"strings"
	"time"
	// The controller's image has no files of time zones.
	_ "time/tzdata"

	"github.com/robfig/cron/v3"
	"k8s.io/utils/ptr"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/kinds/workload"
)

const (
	// MaxNameLength leaves room for the time in the names of the jobs.
	MaxNameLength = 52
	// maxScheduleLength is more than it takes to list every value of every field.
	maxScheduleLength = 1000
	// lookBack is as far as the library looks ahead. A missed run that is older is forgotten.
	lookBack = 5 * 365 * 24 * time.Hour
)

// schedule is a CronJob's times, in its zone.
type schedule struct {
	times cron.Schedule
	zone  *time.Location
}

// scheduleOf returns a schedule that may be used only if there are no problems.
func scheduleOf(c *volcano.CronJob) (s schedule, problems []workload.Problem) {
	note := func(field string, err error) {
		if err != nil {
			problems = append(problems, workload.Problem{Field: field, Text: err.Error(), Effect: workload.Fails})
		}
	}
	var err error
	s.times, err = parseTimes(c.Spec.Schedule)
	note("spec.schedule", err)
	s.zone, err = parseZone(ptr.Deref(c.Spec.TimeZone, "UTC"))
	note("spec.timeZone", err)
	if len(c.Name) > MaxNameLength {
		note("metadata.name", fmt.Errorf("may have at most %d characters", MaxNameLength))
	}
	return s, problems
}

func parseTimes(text string) (cron.Schedule, error) {
	if len(text) > maxScheduleLength {
		return nil, fmt.Errorf("may have at most %d characters", maxScheduleLength)
	}
	if strings.Contains(text, "TZ") {
		return nil, errors.New("cannot name a time zone; use spec.timeZone")
	}
	times, err := cron.ParseStandard(text)
	if err != nil {
		return nil, fmt.Errorf("%.64q is not a schedule: %w", text, err)
	}
	if every, is := times.(cron.ConstantDelaySchedule); is && every.Delay < time.Minute {
		return nil, errors.New("cannot run more than once a minute, since each job is named after its minute")
	}
	// The library takes a lone comma for a field, and then searches each minute of five years.
	if s, is := times.(*cron.SpecSchedule); is && min(s.Minute, s.Hour, s.Dom, s.Month, s.Dow) == 0 {
		return nil, fmt.Errorf("%.64q has a field without a value", text)
	}
	return times, nil
}

func parseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	// Go takes these two for zones, but neither names one.
	if err != nil || name == "" || strings.EqualFold(name, "Local") {
		return nil, fmt.Errorf("%.64q is not the name of a time zone, such as Europe/Paris", name)
	}
	return zone, nil
}

// lastRun is the time after which runs are owed.
func lastRun(c *volcano.CronJob, status *volcano.CronJobStatus) time.Time {
	return cmp.Or(status.LastScheduleTime, &c.CreationTimestamp).Time
}

// around returns the latest scheduled time after last that has come, and the first that has not. Each is zero if there
// is none. The cost does not grow with the number of times that were missed.
func (s schedule) around(last, now time.Time) (due, next time.Time) {
	if oldest := now.Add(-lookBack); last.Before(oldest) {
		last = oldest
	}
	if hasCome(s.after(last), now) {
		due = s.latest(last, now)
	}
	return due, s.after(cmp.Or(due, last))
}

// latest is for a time at which some run is due.
func (s schedule) latest(last, now time.Time) time.Time {
	if every, is := s.times.(cron.ConstantDelaySchedule); is {
		return last.Add(now.Sub(last).Truncate(every.Delay)).In(s.zone)
	}
	following := func(second int) time.Time { return s.after(last.Add(time.Duration(second) * time.Second)) }
	seconds := int(now.Sub(last)/time.Second) + 1
	return following(sort.Search(seconds, func(second int) bool { return !hasCome(following(second), now) }) - 1)
}

// after returns zero if the schedule has no time in the next five years.
func (s schedule) after(t time.Time) time.Time { return s.times.Next(t.In(s.zone)) }

func hasCome(t, now time.Time) bool { return !t.IsZero() && !t.After(now) }
