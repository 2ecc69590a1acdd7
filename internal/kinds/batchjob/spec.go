package batchjob

import (
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"
)

// spec answers the questions that decisions ask of a JobSpec.
type spec struct{ *batchv1.JobSpec }

func (s spec) indexed() bool { return ptr.Deref(s.CompletionMode, "") == batchv1.IndexedCompletion }

func (s spec) suspended() bool { return ptr.Deref(s.Suspend, false) }

func (s spec) workQueue() bool { return s.Completions == nil }

func (s spec) completions() int { return int(ptr.Deref(s.Completions, 0)) }

func (s spec) parallelism() int { return int(ptr.Deref(s.Parallelism, 1)) }

func (s spec) backoffLimit() int { return int(ptr.Deref(s.BackoffLimit, 6)) }

func (s spec) limitsPerIndex() bool { return s.BackoffLimitPerIndex != nil }

// replacesTerminating reports whether a deleted pod is a failure at once, rather than when it has ended.
func (s spec) replacesTerminating() bool {
	return s.PodFailurePolicy == nil && ptr.Deref(s.PodReplacementPolicy, "") != batchv1.Failed
}

// wants reports whether an index is part of the Job's work. Without indexes, any pod is.
func (s spec) wants(index int) bool { return !s.indexed() || (index >= 0 && index < s.completions()) }
