package batchjob

import (
	batchv1 "k8s.io/api/batch/v1"

	"muster.dev/muster/internal/core/intset"
)

// matchSuccessPolicy returns the position of the first rule that the completed indexes satisfy.
func matchSuccessPolicy(policy *batchv1.SuccessPolicy, completed intset.Set, completions int) (rule int, met bool) {
	if policy == nil {
		return 0, false
	}
	for i, rule := range policy.Rules {
		have := completed.Len()
		need := 0
		if rule.SucceededIndexes != nil {
			// The API server has validated the list. An elastic Job may have dropped part of it since.
			named, _ := intset.Parse(*rule.SucceededIndexes)
			have = named.Common(completed)
			need = named.Below(completions).Len()
		}
		if rule.SucceededCount != nil {
			need = int(*rule.SucceededCount)
		}
		if have > 0 && have >= need {
			return i, true
		}
	}
	return 0, false
}
