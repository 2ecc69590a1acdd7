package follow

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"muster.dev/muster/internal/client/junit"
	"muster.dev/muster/internal/kinds/workload"
)

// Cases describes jobs for a JUnit report. Call it once all pods' output has arrived.
func (d *Display) Cases(jobs []*Job, now time.Time) []junit.Case {
	cases := make([]junit.Case, len(jobs))
	names := caseNames(jobs)
	for i, j := range jobs {
		name := cmp.Or(j.Object.GetName(), j.Object.GetGenerateName())
		c := junit.Case{
			Suite:      j.Lane,
			Class:      j.Object.GroupVersionKind().GroupKind().String(),
			Name:       cmp.Or(j.kind.Scenario(j.Object.GetAnnotations()), names[i]),
			Took:       j.took(now),
			Message:    cmp.Or(j.State.Message, j.Stall, j.phase()),
			Detail:     strings.Join(j.summary(d, now), "\n"),
			Properties: d.properties(j),
		}
		c.Properties["name"] = name
		switch outcome := j.State.Outcome; {
		case !j.Submitted():
			c.Result = junit.Skipped
		case outcome == workload.Failed && !j.kind.FailuresAreErrors:
			c.Result = junit.Failed
		case outcome != workload.Succeeded:
			c.Result = junit.Errored
		}
		cases[i] = c
	}
	return cases
}

// caseNames are the same in every run, since CI systems follow a case by its name. A job whose name is generated goes
// by its prefix, which for that of a CronJob is the CronJob's name, and by a number if another job has that name too.
func caseNames(jobs []*Job) []string {
	names := make([]string, len(jobs))
	uses := map[string]int{}
	for i, j := range jobs {
		if !j.generated {
			names[i] = j.Object.GetName()
			uses[names[i]] = 1
		}
	}
	for i, j := range jobs {
		if !j.generated {
			continue
		}
		prefix := strings.TrimSuffix(j.Object.GetGenerateName(), "-")
		uses[prefix]++
		names[i] = prefix
		if uses[prefix] > 1 {
			names[i] = fmt.Sprintf("%s (%d)", prefix, uses[prefix])
		}
	}
	return names
}

func (d *Display) properties(j *Job) map[string]string {
	properties := map[string]string{}
	for _, source := range j.sources {
		prefix := "pod." + strings.TrimPrefix(source.Pod, j.Object.GetName()+"-")
		properties[prefix+".name"] = source.Pod
		if _, err := os.Stat(d.logDir.Path(source)); err == nil && d.logDir != "" {
			properties[prefix+".log."+source.Container] = d.logDir.Path(source)
		}
	}
	return properties
}
