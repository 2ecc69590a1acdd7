package follow

import (
	"cmp"
	"os"
	"strings"
	"time"

	"muster.dev/muster/internal/client/junit"
	"muster.dev/muster/internal/kinds/workload"
)

// Cases describes jobs for a JUnit report. Call it once all pods' output has arrived.
func (d *Display) Cases(jobs []*Job, now time.Time) []junit.Case {
	cases := make([]junit.Case, len(jobs))
	for i, j := range jobs {
		name := cmp.Or(j.Object.GetName(), j.Object.GetGenerateName())
		c := junit.Case{
			Suite:      j.Lane,
			Class:      j.Object.GroupVersionKind().GroupKind().String(),
			Name:       cmp.Or(j.kind.Scenario(j.Object.GetAnnotations()), name),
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
