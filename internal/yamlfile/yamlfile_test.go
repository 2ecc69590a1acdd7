package yamlfile

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestGrowthCountsEachAliasAsACopy(t *testing.T) {
	doubling := "a0: &a0 x\n"
	for i := 1; i < 100; i++ {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for _, test := range []struct {
		name, document string
		want           int
	}{
		{name: "no alias", document: "a: &a word", want: 0},
		{name: "nothing", document: "# a comment", want: 0},
		{name: "a string twice", document: "a: &a " + strings.Repeat("x", 98) + "\nb: [*a, *a]", want: 200},
		{name: "an alias within an anchor", document: "a: &a 12345678\nb: &b [*a]\nc: *b", want: 10 + 12},
		{name: "a merge", document: "a: &a {key: value}\nb: {<<: *a, key: other}", want: 2 + 5 + 7},
		{name: "aliases of aliases", document: doubling, want: Limit + 1},
	} {
		got, err := Check([]byte(test.document))
		if got != test.want || err != nil {
			t.Errorf("%s: got %d and %v, want %d", test.name, got, err, test.want)
		}
	}
}

func TestOnlyTheFirstRepeatedKeyIsReported(t *testing.T) {
	_, err := Check([]byte("a: 1\nb:\n  a: 1\n  c: 1\n  'c': 2\n  c: 3\n"))
	if want := (RepeatedKeyError{Key: "c", Line: 5, FirstLine: 4}); !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestAnErrorOfSyntaxNamesTheLineOfTheMistakeOrNone(t *testing.T) {
	for document, want := range map[string]string{
		"a:\n  b:\n    c: 1\n    d: 1\n\n   e: 1\nf: 1\n": "line 6: did not find expected key",
		"a:\n  - b: 1\n  - c: 1\n  d: 1\n":                "line 4: did not find expected '-' indicator",
		"a: 1\nb: [\n  'c',\n  'd' 'e',\n]\n":             "line 4: did not find expected ',' or ']'",
		"a: 1\nb: {c: d\n":                                "line 2: did not find expected ',' or '}'",
		"a: ]\nb: 1\n":                                    "line 1: did not find expected node content",
		"a: b: c\nd: 1\n":                                 "line 1: mapping values are not allowed",
		"a: 'b\nc: 1\nd: 1\n":                             "line 1: found unexpected end of stream",
		"# *x\na: &xy ls *x\nb: *xy\nc: [*x]\nd: *x\n":    "line 4: unknown anchor 'x' referenced",
		"a: 1\nb: \x01\n":                                 "control characters are not allowed",
	} {
		if _, err := Check([]byte(document)); !strings.HasPrefix(fmt.Sprint(err), "yaml: "+want) {
			t.Errorf("%q: got %v, want %s", document, err, want)
		}
	}
}
