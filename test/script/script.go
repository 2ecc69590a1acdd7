// Package script is the language of Muster's scenarios. A line is something that a user
// or a kubelet does, or a fact that must hold. The same lines run on the simulator and
// on a real API server. docs/testing.md describes them.
package script

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
)

// Scenario is a named script.
type Scenario struct {
	Name  string
	Lines []Line
}

// Line is a command, its words, and the flow-style YAML that may follow them.
type Line struct {
	Command string
	Words   []string
	Body    string
}

// Parse reads one line.
func Parse(text string) Line {
	head, body, hasBody := strings.Cut(text, "{")
	words := strings.Fields(head)
	line := Line{Command: words[0], Words: words[1:]}
	if hasBody {
		line.Body = "{" + body
	}
	return line
}

func (l Line) String() string {
	return strings.TrimSpace(strings.Join(append([]string{l.Command}, l.Words...), " ") + " " + l.Body)
}

// Word returns the word at a position, or "".
func (l Line) Word(i int) string {
	if i >= len(l.Words) {
		return ""
	}
	return l.Words[i]
}

// Number returns the word at a position as a number, or fallback.
func (l Line) Number(i, fallback int) int {
	n, err := strconv.Atoi(l.Word(i))
	if err != nil {
		return fallback
	}
	return n
}

// Rest treats the first word as a prefix, and returns the line that follows it.
func (l Line) Rest() Line { return Line{Command: l.Words[0], Words: l.Words[1:], Body: l.Body} }

// ParseAll reads a script. It skips comments, joins indented lines to the one before,
// and repeats a line that starts with a number.
func ParseAll(text string) []Line {
	var lines []Line
	for raw := range strings.Lines(strings.ReplaceAll(text, "\n ", " ")) {
		raw, _, _ = strings.Cut(raw, "# ")
		if strings.TrimSpace(raw) == "" {
			continue
		}
		line := Parse(strings.TrimSpace(raw))
		times := 1
		if n, err := strconv.Atoi(line.Command); err == nil {
			line = line.Rest()
			times = n
		}
		for i := range times {
			lines = append(lines, line.numbered(i+1))
		}
	}
	return lines
}

// numbered puts a number in the place of each % in the line's words.
func (l Line) numbered(n int) Line {
	l.Words = slices.Clone(l.Words)
	for i, word := range l.Words {
		l.Words[i] = strings.ReplaceAll(word, "%", strconv.Itoa(n))
	}
	return l
}

// Load reads the scenarios in the txtar files that match the patterns.
func Load(patterns ...string) ([]Scenario, error) {
	var paths []string
	for _, pattern := range patterns {
		matches, err := filepath.Glob(pattern)
		if err != nil {
			return nil, err
		}
		if len(matches) == 0 {
			return nil, fmt.Errorf("no file matches %s", pattern)
		}
		paths = append(paths, matches...)
	}
	var scenarios []Scenario
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			return nil, err
		}
		for _, file := range archive.Files {
			scenarios = append(scenarios, Scenario{Name: file.Name, Lines: ParseAll(string(file.Data))})
		}
	}
	return scenarios, nil
}
