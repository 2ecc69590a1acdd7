// Package intset holds sets of indexes as runs, in the text form of a Job's completedIndexes.
package intset

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Set is an immutable set of integers from 0 up. Its runs ascend, and neither overlap nor touch.
type Set struct{ runs []run }

type run struct{ first, last int }

// Parse reads a list such as "1,3-5", in any order.
func Parse(text string) (Set, error) {
	if text == "" {
		return Set{}, nil
	}
	var runs []run
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 31)
		last, lastErr := strconv.ParseUint(to, 10, 31)
		if firstErr != nil || lastErr != nil || last < first {
			return Set{}, fmt.Errorf("%q is neither an index nor a range such as 3-5", part)
		}
		runs = append(runs, run{first: int(first), last: int(last)})
	}
	return merge(runs), nil
}

func merge(runs []run) Set {
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.first, b.first) })
	var merged []run
	for _, r := range runs {
		if n := len(merged) - 1; n >= 0 && r.first <= merged[n].last+1 {
			merged[n].last = max(merged[n].last, r.last)
		} else {
			merged = append(merged, r)
		}
	}
	return Set{runs: merged}
}

// String writes a run of two as "3,4" and a longer one as "3-5", as Kubernetes does.
func (s Set) String() string {
	var text []byte
	for i, r := range s.runs {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, int64(r.first), 10)
		switch r.last - r.first {
		case 0:
			continue
		case 1:
			text = append(text, ',')
		default:
			text = append(text, '-')
		}
		text = strconv.AppendInt(text, int64(r.last), 10)
	}
	return string(text)
}

// Len returns the number of members.
func (s Set) Len() int {
	n := 0
	for _, r := range s.runs {
		n += r.last - r.first + 1
	}
	return n
}

// Has reports whether n is a member.
func (s Set) Has(n int) bool {
	i, _ := slices.BinarySearchFunc(s.runs, n, func(r run, n int) int { return cmp.Compare(r.last, n) })
	return i < len(s.runs) && s.runs[i].first <= n
}

// With returns the set with more members.
func (s Set) With(members ...int) Set {
	runs := slices.Clone(s.runs)
	for _, n := range members {
		runs = append(runs, run{first: n, last: n})
	}
	return merge(runs)
}

// Union returns the members of either set.
func (s Set) Union(other Set) Set { return merge(slices.Concat(s.runs, other.runs)) }

// Common returns how many members both sets have.
func (s Set) Common(other Set) int { return s.Len() + other.Len() - s.Union(other).Len() }

// Below returns the members that are less than limit.
func (s Set) Below(limit int) Set {
	var runs []run
	for _, r := range s.runs {
		if r.first < limit {
			runs = append(runs, run{first: r.first, last: min(r.last, limit-1)})
		}
	}
	return Set{runs: runs}
}

// Missing yields, in order, the integers from 0 to limit-1 that are not members.
func (s Set) Missing(limit int) iter.Seq[int] {
	return func(yield func(int) bool) {
		runs := s.runs
		for n := 0; n < limit; n++ {
			if len(runs) > 0 && runs[0].first == n {
				n = runs[0].last
				runs = runs[1:]
			} else if !yield(n) {
				return
			}
		}
	}
}

// Of returns the set of some numbers.
func Of(members ...int) Set { return Set{}.With(members...) }

// All yields the members in order.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, r := range s.runs {
			for n := r.first; n <= r.last; n++ {
				if !yield(n) {
					return
				}
			}
		}
	}
}

// Without returns the set less one number.
func (s Set) Without(n int) Set {
	var rest Set
	for _, r := range s.runs {
		if r.first < n {
			rest.runs = append(rest.runs, run{first: r.first, last: min(r.last, n-1)})
		}
		if r.last > n {
			rest.runs = append(rest.runs, run{first: max(r.first, n+1), last: r.last})
		}
	}
	return rest
}

// Max returns the largest member, or -1 for the empty set.
func (s Set) Max() int {
	if s.IsZero() {
		return -1
	}
	return s.runs[len(s.runs)-1].last
}

// IsZero reports whether the set is empty.
func (s Set) IsZero() bool { return len(s.runs) == 0 }

// MarshalText implements encoding.TextMarshaler.
func (s Set) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Set) UnmarshalText(text []byte) (err error) {
	*s, err = Parse(string(text))
	return err
}
