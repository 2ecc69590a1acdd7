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
