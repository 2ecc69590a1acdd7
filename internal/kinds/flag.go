package kinds

import (
	"fmt"
	"slices"
	"strings"

	"muster.dev/muster/internal/kinds/kind"
)

// Names is the value of --kinds.
type Names []kind.Name

// Names returns the names of the kinds.
func (s Set) Names() (names Names) {
	for _, definition := range s {
		names = append(names, definition.Name)
	}
	return names
}

// Usage is the help text of --kinds.
func (s Set) Usage() string {
	const text = "the kinds to run, of %s (default: all but those whose CRD is another project's)"
	return fmt.Sprintf(text, enumerate(s.Names().words()))
}

// Titles lists the kinds for a sentence, as in "Jobs, LoadTests and PodGuards".
func (s Set) Titles() string {
	var titles []string
	for _, definition := range s {
		titles = append(titles, definition.Title)
	}
	return enumerate(titles)
}

func enumerate(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " and " + words[last]
}

func (n Names) words() (words []string) {
	for _, name := range n {
		words = append(words, string(name))
	}
	return words
}

func (n Names) String() string { return strings.Join(n.words(), ",") }

// Type implements pflag.Value.
func (*Names) Type() string { return "list" }

// Set implements pflag.Value.
func (n *Names) Set(text string) error {
	for word := range strings.SplitSeq(text, ",") {
		name := kind.Name(strings.TrimSpace(word))
		if !slices.Contains(All.Names(), name) {
			return fmt.Errorf("%q is not one of %s", name, All.Names())
		}
		*n = append(*n, name)
	}
	return nil
}
