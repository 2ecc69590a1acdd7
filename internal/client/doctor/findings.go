package doctor

import (
	"fmt"
	"strings"
)

// Level is how much a finding matters.
type Level string

// The levels of a finding.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Problem Level = "problem"
)

// Finding is one result of a check.
type Finding struct {
	Level   Level  `json:"level"`
	Check   string `json:"check"`
	Message string `json:"message"`

	// cause is the same for findings that differ only in their object.
	cause string
}

// progress is that of the check which is running.
type progress struct {
	name         string
	firstFinding int
	// unlisted are the resources that the user may not list, and confined those that they may only in their namespace.
	unlisted, confined []string
}

func (e *examination) found(level Level, format string, args ...any) {
	e.foundFor("", level, format, args...)
}

// foundFor is for a format that serves several causes, which the detail tells apart.
func (e *examination) foundFor(detail string, level Level, format string, args ...any) {
	finding := Finding{Level: level, Check: e.check.name, Message: fmt.Sprintf(format, args...), cause: format + detail}
	e.findings = append(e.findings, finding)
}

// allWell reports whether the check has so far seen everything, and found nothing.
func (e *examination) allWell() bool {
	return len(e.findings) == e.check.firstFinding && len(e.check.unlisted)+len(e.check.confined) == 0
}

// The bounds of an abridged list.
const (
	mostPerCause = 3
	// mostCauses holds for each level of each check, so that warnings never crowd out a problem.
	mostCauses     = 25
	longestMessage = 500
)

// Abridge gathers the findings of each cause, and cuts them to a length that does not grow with the cluster.
func Abridge(findings []Finding) (abridged []Finding) {
	for _, group := range groupByCause(findings) {
		for _, f := range group.findings[:min(group.shown, len(group.findings))] {
			f.Message = clip(f.Message)
			abridged = append(abridged, f)
		}
		if more := len(group.findings) - group.shown; more > 0 {
			first := group.findings[0]
			message := fmt.Sprintf("and %d more %s; -o json lists them all", more, group.likeness)
			abridged = append(abridged, Finding{Level: first.Level, Check: first.Check, Message: message})
		}
	}
	return abridged
}

type causeGroup struct {
	findings []Finding
	shown    int
	// likeness says how the findings that are not shown relate to those that are.
	likeness string
}

// groupByCause puts the causes beyond the limit into one group, of which nothing is shown.
func groupByCause(findings []Finding) (groups []*causeGroup) {
	byCause := map[Finding]*causeGroup{}
	causes := map[Finding]int{}
	for _, f := range findings {
		section := Finding{Level: f.Level, Check: f.Check}
		key := Finding{Level: f.Level, Check: f.Check, cause: f.cause}
		fresh := causeGroup{shown: mostPerCause, likeness: "like that"}
		if byCause[key] == nil && causes[section] >= mostCauses {
			key = section
			fresh = causeGroup{likeness: "of other causes"}
		}
		if byCause[key] == nil {
			byCause[key] = &fresh
			causes[section]++
			groups = append(groups, &fresh)
		}
		byCause[key].findings = append(byCause[key].findings, f)
	}
	return groups
}

// clip cuts from the middle, since a message begins with its object and ends with its remedy.
func clip(message string) string {
	if len(message) <= longestMessage {
		return message
	}
	const half = longestMessage / 2
	return strings.ToValidUTF8(message[:half]+" ... "+message[len(message)-half:], "")
}

// sample counts names, and keeps the first few.
type sample struct {
	names []string
	count int
}

func (s *sample) add(name string) {
	s.count++
	if len(s.names) < mostPerCause {
		s.names = append(s.names, name)
	}
}

func (s *sample) String() string {
	text := strings.Join(s.names, ", ")
	if more := s.count - len(s.names); more > 0 {
		text += fmt.Sprintf(", and %d more", more)
	}
	return text
}
