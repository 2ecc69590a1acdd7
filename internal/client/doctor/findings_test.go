package doctor

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

func linesOf(findings []Finding) (lines []string) {
	for _, f := range findings {
		lines = append(lines, fmt.Sprint(f.Level, ": ", f.Message))
	}
	return lines
}

func TestEachCauseKeepsItsFirstFindings(t *testing.T) {
	e := &examination{}
	for i := range 1000 {
		e.foundFor("common", Warning, "job %d has %s", i, "a common field")
		if i == 900 {
			e.foundFor("rare", Warning, "job %d has %s", i, "a rare field")
		}
	}
	want := []string{
		"warning: job 0 has a common field",
		"warning: job 1 has a common field",
		"warning: job 2 has a common field",
		"warning: and 997 more like that; -o json lists them all",
		"warning: job 900 has a rare field",
	}
	if diff := cmp.Diff(want, linesOf(Abridge(e.findings))); diff != "" {
		t.Error(diff)
	}
}

func TestManyCausesHideNoProblem(t *testing.T) {
	e := &examination{}
	for i := range mostCauses + 100 {
		e.foundFor(fmt.Sprint(i), Warning, "cause %d", i)
	}
	e.found(Problem, "the last")
	want := []string{"warning: and 100 more of other causes; -o json lists them all", "problem: the last"}
	if diff := cmp.Diff(want, linesOf(Abridge(e.findings))[mostCauses:]); diff != "" {
		t.Error(diff)
	}
}

func TestALongMessageKeepsItsObjectAndItsRemedy(t *testing.T) {
	got := Abridge([]Finding{{Message: "job/a " + strings.Repeat("語", 1e5) + "; mend it"}})[0].Message
	hasEnds := strings.HasPrefix(got, "job/a ") && strings.HasSuffix(got, "; mend it")
	if len(got) > 2*longestMessage || !hasEnds || !utf8.ValidString(got) {
		t.Errorf("got %q", got)
	}
}
