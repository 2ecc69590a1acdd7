package cronjob

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
)

func cronJob(schedule, zone string) *volcano.CronJob {
	return &volcano.CronJob{Spec: volcano.CronJobSpec{Schedule: schedule, TimeZone: &zone}}
}

// The naive twin walks through every missed time. The starts lie around a change to summer time and back.
func TestTheDueTimeIsTheLatestThatWasMissed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	texts := []string{"* * * * *", "*/7 1-3 * * *", "30 2 * * *", "0 0 * * 1", "@hourly", "@every 95m", "0 0 30 2 *"}
	zones := []string{"UTC", "Europe/Paris", "Asia/Kolkata", "America/New_York"}
	starts := []time.Time{time.Date(2030, 3, 28, 0, 0, 0, 0, time.UTC), time.Date(2030, 10, 24, 0, 0, 0, 0, time.UTC)}
	for range 500 {
		c := cronJob(texts[random.IntN(len(texts))], zones[random.IntN(len(zones))])
		s, problems := scheduleOf(c)
		if len(problems) > 0 {
			t.Fatal(problems)
		}
		last := starts[random.IntN(2)].Add(time.Duration(random.IntN(4*86400)) * time.Second)
		now := last.Add(time.Duration(random.Int64N(int64(time.Minute) << random.IntN(13))))
		var wantDue time.Time
		wantNext := s.after(last)
		for hasCome(wantNext, now) {
			wantDue = wantNext
			wantNext = s.after(wantNext)
		}
		if due, next := s.around(last, now); !due.Equal(wantDue) || !next.Equal(wantNext) {
			const format = "%q in %s from %s to %s: got %s and %s, want %s and %s"
			t.Fatalf(format, c.Spec.Schedule, s.zone, last, now, due, next, wantDue, wantNext)
		}
	}
}

func TestABadScheduleNamesItsField(t *testing.T) {
	longName := cronJob("@daily", "UTC")
	longName.ObjectMeta = metav1.ObjectMeta{Name: strings.Repeat("a", MaxNameLength+1)}
	for want, c := range map[string]*volcano.CronJob{
		`spec.schedule: "61 * * * *" is not a schedule`:  cronJob("61 * * * *", "UTC"),
		`spec.schedule: "" is not a schedule`:            cronJob("", "UTC"),
		`spec.schedule: ", * * * *" has a field without`: cronJob(", * * * *", "UTC"),
		"spec.schedule: cannot name a time zone":         cronJob("TZ=UTC", "UTC"),
		"spec.schedule: cannot run more than once":       cronJob("@every 5s", "UTC"),
		"spec.schedule: may have at most 1000":           cronJob(strings.Repeat("1,", 500)+"1 * * * *", "UTC"),
		`spec.timeZone: "Local" is not the name`:         cronJob("@daily", "Local"),
		`spec.timeZone: "" is not the name`:              cronJob("@daily", ""),
		`spec.timeZone: "Mars/Olympus" is not the name`:  cronJob("@daily", "Mars/Olympus"),
		"metadata.name: may have at most 52":             longName,
	} {
		if _, problems := scheduleOf(c); len(problems) != 1 || !strings.HasPrefix(problems[0].String(), want) {
			t.Errorf("got %v, want %s", problems, want)
		}
	}
}
