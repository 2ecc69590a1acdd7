package batchjob

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"muster.dev/muster/internal/core/intset"
)

// naiveSuccessRule is a rule in plain terms. Without indexes it is about all of them, and without a count it needs all.
type naiveSuccessRule struct {
	indexes []int
	count   int
}

func (rule naiveSuccessRule) met(completed []int, completions int) bool {
	have := 0
	all := 0
	for index := range completions {
		if rule.indexes == nil || slices.Contains(rule.indexes, index) {
			all++
			if slices.Contains(completed, index) {
				have++
			}
		}
	}
	if rule.count > 0 {
		return have >= rule.count
	}
	return all > 0 && have == all
}

func TestSuccessPolicyAgreesWithNaiveTwin(t *testing.T) {
	outcomes := map[int]bool{}
	for seed := range uint64(5000) {
		r := rand.New(rand.NewPCG(seed, 0))
		completions := 1 + r.IntN(8)
		completed := upTo(r, 6, func() int { return r.IntN(completions) })[1:]
		twins := upTo(r, 3, func() naiveSuccessRule {
			// Indexes beyond completions are what an elastic Job leaves behind.
			indexes := upTo(r, 4, func() int { return r.IntN(10) })
			count := 1 + r.IntN(4)
			return oneOf(
				r,
				naiveSuccessRule{indexes: indexes},
				naiveSuccessRule{count: count},
				naiveSuccessRule{indexes: indexes, count: count},
			)
		})
		policy := &batchv1.SuccessPolicy{Rules: make([]batchv1.SuccessPolicyRule, len(twins))}
		for i, twin := range twins {
			if twin.indexes != nil {
				policy.Rules[i].SucceededIndexes = new(intset.Set{}.With(twin.indexes...).String())
			}
			if twin.count > 0 {
				policy.Rules[i].SucceededCount = new(int32(twin.count))
			}
		}
		want := slices.IndexFunc(twins, func(twin naiveSuccessRule) bool { return twin.met(completed, completions) })
		got, met := matchSuccessPolicy(policy, intset.Set{}.With(completed...), completions)
		if met != (want >= 0) || (met && got != want) {
			input := fmt.Sprintf("%v on %v of %d", twins, completed, completions)
			t.Fatalf("seed %d: %s gave rule %d (%t), want %d", seed, input, got, met, want)
		}
		outcomes[want] = true
	}
	if len(outcomes) != 4 {
		t.Errorf("only these rules were ever the first to match: %v", outcomes)
	}
}
