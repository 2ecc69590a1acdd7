package jobset

import (
	"strings"
	"testing"

	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
)

// parseSet reads "a b:A c:b", in which b waits for a to complete, and c for b to be ready. The job z has no replicas.
func parseSet(text string) *jobset.JobSet {
	set := &jobset.JobSet{}
	for word := range strings.FieldsSeq(text) {
		name, targets, _ := strings.Cut(word, ":")
		replicated := jobset.ReplicatedJob{Name: name, Replicas: 1}
		if name == "z" {
			replicated.Replicas = 0
		}
		for target := range strings.SplitSeq(targets, "") {
			dependency := jobset.DependsOn{Name: strings.ToLower(target), Status: jobset.DependencyComplete}
			if dependency.Name == target {
				dependency.Status = jobset.DependencyReady
			}
			replicated.DependsOn = append(replicated.DependsOn, dependency)
		}
		set.Spec.ReplicatedJobs = append(set.Spec.ReplicatedJobs, replicated)
	}
	return set
}

func TestJobsThatMayRunAtOneTimeShareAWave(t *testing.T) {
	for text, want := range map[string]string{
		"":                "",
		"a b":             "ab",
		"a b:a":           "ab",
		"a b:A":           "a b",
		"a b c:AB":        "ab c",
		"a b c:A":         "abc",
		"a b:A c":         "abc",
		"a b:A c:b":       "a bc",
		"a b:A c:B":       "a b c",
		"a b:a c:B":       "abc",
		"a b:A c:A d:BC":  "a bc d",
		"a z:A b:Z":       "ab",
		"a b:B c:unknown": "abc",
	} {
		var waves []string
		for _, wave := range wavesOf(parseSet(text)) {
			var names strings.Builder
			for _, e := range wave {
				names.WriteString(e.Name)
			}
			waves = append(waves, names.String())
		}
		if got := strings.Join(waves, " "); got != want {
			t.Errorf("%q has the waves %q, want %q", text, got, want)
		}
	}
}
