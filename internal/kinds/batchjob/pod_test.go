package batchjob

import (
	"regexp"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func jobNamed(name string) *batchv1.Job {
	return &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name, UID: "8d0c3c1e-5f0b-4c57-9d55-0a1b2c3d4e5f"}}
}

// Running Jobs depend on these names: a release that changed them would create each pod again.
func TestPodNamesNeverChange(t *testing.T) {
	for want, got := range map[string]string{
		"train-sct4q":   podKey(jobNamed("train"), 0, noIndex).Name,
		"train-7-djfc7": podKey(jobNamed("train"), 12, 7).Name,
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSuffixesDoNotRepeatWithinAJob(t *testing.T) {
	job := jobNamed("train")
	seen := map[string]serial{}
	for _, first := range []serial{0, serial(suffixCount) - 100_000} {
		for n := first; n < first+200_000; n++ {
			name := suffix(job, n)
			if earlier, taken := seen[name]; taken {
				t.Fatalf("attempts %d and %d share the suffix %s", earlier, n, name)
			}
			seen[name] = n
		}
	}
}

func TestLongJobNamesGiveValidPodNamesThatKeepTheIndex(t *testing.T) {
	for length := 1; length <= 61; length++ {
		job := jobNamed(strings.Repeat("a", length) + ".b")
		plain := podKey(job, 3, noIndex).Name
		indexed := podKey(job, 3, 99_999).Name
		for _, name := range []string{plain, indexed} {
			if problems := content.IsDNS1123Subdomain(name); len(problems) > 0 || len(name) > 63 {
				t.Errorf("%s (%d characters): %v", name, len(name), problems)
			}
		}
		if !regexp.MustCompile(`-99999-\w{5}$`).MatchString(indexed) {
			t.Errorf("%s has lost its index", indexed)
		}
	}
}
