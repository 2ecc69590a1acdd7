package kinds

import (
	"fmt"
	"slices"
	"strings"
)

// Usage describes a flag that takes a List.
const Usage = "the kinds to run, of jobs, volcano-jobs, loadtests and podguards (default: all but those whose CRD is another project's)"

// List is the value of a flag.
type List []Name

func (l List) String() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint([]Name(l)), "[]"), " ", ",")
}

// Type implements pflag.Value.
func (*List) Type() string { return "list" }

// Set implements pflag.Value.
func (l *List) Set(text string) error {
	for word := range strings.SplitSeq(text, ",") {
		name := Name(strings.TrimSpace(word))
		if !slices.Contains(Names, name) {
			return fmt.Errorf("%q is not one of %s", name, List(Names))
		}
		*l = append(*l, name)
	}
	return nil
}
