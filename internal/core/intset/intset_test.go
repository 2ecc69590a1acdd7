package intset

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const universe = 40

// naive is the twin of Set.
type naive map[int]bool

func (n naive) members() []int { return slices.Sorted(maps.Keys(n)) }

func (n naive) String() string {
	var parts []string
	for _, i := range n.members() {
		if n[i-1] && n[i+1] {
			continue
		}
		if n[i-1] && n[i-2] {
			parts[len(parts)-1] += "-" + strconv.Itoa(i)
		} else {
			parts = append(parts, strconv.Itoa(i))
		}
	}
	return strings.Join(parts, ",")
}

func draw(r *rand.Rand) (Set, naive) {
	set := Set{}
	twin := naive{}
	for range r.IntN(2 * universe) {
		n := r.IntN(universe)
		set = set.With(n)
		twin[n] = true
	}
	return set, twin
}

func TestSetAgreesWithNaiveTwin(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		a, twinA := draw(r)
		b, twinB := draw(r)
		limit := r.IntN(universe + 2)
		union := maps.Clone(twinA)
		below := naive{}
		common := 0
		maps.Copy(union, twinB)
		var missing []int
		for n := range universe + 2 {
			if a.Has(n) != twinA[n] {
				t.Fatalf("seed %d: %s has %d: %t", seed, a, n, a.Has(n))
			}
			if twinA[n] && twinB[n] {
				common++
			}
			if n < limit && twinA[n] {
				below[n] = true
			} else if n < limit {
				missing = append(missing, n)
			}
		}
		parsed, err := Parse(twinA.String())
		for name, agrees := range map[string]bool{
			"String":  a.String() == twinA.String(),
			"Parse":   err == nil && parsed.String() == twinA.String(),
			"Len":     a.Len() == len(twinA),
			"Union":   a.Union(b).String() == union.String(),
			"Common":  a.Common(b) == common,
			"Below":   a.Below(limit).String() == below.String(),
			"Missing": slices.Equal(slices.Collect(a.Missing(limit)), missing),
		} {
			if !agrees {
				t.Fatalf("seed %d: %s differs for %q, %q and the limit %d", seed, name, twinA, twinB, limit)
			}
		}
	}
}

func TestParseRefusesWhatIsNoList(t *testing.T) {
	for _, text := range []string{",", "1,", "-1", "3-1", "1-2-3", "a", "1 ", "99999999999"} {
		if set, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) = %s, want an error", text, set)
		}
	}
}

func TestWithoutRemovesOnlyThatMember(t *testing.T) {
	members := []int{0, 1, 2, 4, 7, 8}
	for n := range 10 {
		want := slices.DeleteFunc(slices.Clone(members), func(member int) bool { return member == n })
		if got := slices.Collect(Of(members...).Without(n).All()); !slices.Equal(got, want) {
			t.Errorf("without %d there are %v", n, got)
		}
	}
}
