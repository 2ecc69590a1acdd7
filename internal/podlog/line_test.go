package podlog

import (
	"slices"
	"strings"
	"testing"
)

func TestSplitLosesNoText(t *testing.T) {
	long := strings.Repeat("x", MaxLineLength)
	var got []string
	err := Split(
		strings.NewReader("one\r\n\n"+long+"rest\nlast"),
		Source{},
		func(line Line) { got = append(got, line.Text) },
	)
	if want := []string{"one", "", long, "rest", "last"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %.10q and %v, want %.10q", got, err, want)
	}
}
