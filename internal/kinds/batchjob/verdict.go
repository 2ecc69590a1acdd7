package batchjob

import (
	"fmt"
	"math"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

// verdict is a Job's outcome, as its interim condition stores it.
type verdict struct {
	interim         batchv1.JobConditionType
	reason, message string
}

func failure(reason, format string, args ...any) *verdict {
	return &verdict{interim: batchv1.JobFailureTarget, reason: reason, message: fmt.Sprintf(format, args...)}
}

func success(reason, format string, args ...any) *verdict {
	return &verdict{interim: batchv1.JobSuccessCriteriaMet, reason: reason, message: fmt.Sprintf(format, args...)}
}

func storedVerdict(status *batchv1.JobStatus) *verdict {
	for _, interim := range []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobFailureTarget} {
		if c := trueCondition(status, interim); c != nil {
			return &verdict{interim: interim, reason: c.Reason, message: c.Message}
		}
	}
	return nil
}

// judge returns the Job's verdict, if it has one. A stored one stands, and failure beats success.
func (p *pass) judge(failJob *verdict) *verdict {
	for _, v := range []*verdict{storedVerdict(p.status), failJob, p.judgeBackoffLimit(), p.judgeDeadline(), p.judgeIndexes()} {
		if v != nil {
			return v
		}
	}
	if p.backlog > 0 {
		// A failure among the unrecorded pods could still win.
		return nil
	}
	return p.judgeSuccess()
}

func (p *pass) judgeBackoffLimit() *verdict {
	limit := p.spec.backoffLimit()
	if p.failures() > limit {
		return failure(
			batchv1.JobReasonBackoffLimitExceeded,
			"The number of failed pods, %d, is above the backoff limit of %d",
			p.failures(),
			limit,
		)
	}
	if p.spec.Template.Spec.RestartPolicy != corev1.RestartPolicyOnFailure {
		return nil
	}
	restarts := 0
	for _, m := range p.members {
		if !tracking.Ended(m.pod) {
			restarts += tracking.Restarts(m.pod)
		}
	}
	if restarts >= max(limit, 1) {
		return failure(
			batchv1.JobReasonBackoffLimitExceeded,
			"The number of container restarts, %d, has reached the backoff limit of %d",
			restarts,
			limit,
		)
	}
	return nil
}

// deadline is zero if the Job's clock is not running or has no end.
func (p *pass) deadline() time.Time {
	seconds := p.spec.ActiveDeadlineSeconds
	if seconds == nil || *seconds > math.MaxInt64/int64(time.Second) || p.status.StartTime == nil ||
		p.spec.suspended() {
		return time.Time{}
	}
	return p.status.StartTime.Add(time.Duration(*seconds) * time.Second)
}

func (p *pass) judgeDeadline() *verdict {
	if deadline := p.deadline(); deadline.IsZero() || p.snapshot.Now.Before(deadline) {
		return nil
	}
	return failure(
		batchv1.JobReasonDeadlineExceeded,
		"The Job did not finish within its deadline of %d seconds",
		*p.spec.ActiveDeadlineSeconds,
	)
}

func (p *pass) judgeIndexes() *verdict {
	failed := p.failed.Len()
	switch limit := p.spec.MaxFailedIndexes; {
	case limit != nil && failed > int(*limit):
		return failure(
			batchv1.JobReasonMaxFailedIndexesExceeded,
			"The number of failed indexes, %d, is above the limit of %d",
			failed,
			*limit,
		)
	case failed > 0 && failed+p.completed.Len() >= p.spec.completions():
		return failure(batchv1.JobReasonFailedIndexes, "%d of %d indexes failed", failed, p.spec.completions())
	default:
		return nil
	}
}

func (p *pass) judgeSuccess() *verdict {
	if rule, met := matchSuccessPolicy(p.spec.SuccessPolicy, p.completed, p.spec.completions()); met {
		return success(batchv1.JobReasonSuccessPolicy, "Rule %d of the success policy is met", rule)
	}
	needed := p.spec.completions()
	if p.spec.workQueue() {
		needed = 1
	}
	if p.successes() < needed ||
		slices.ContainsFunc(p.members, func(m *member) bool { return tracking.Active(m.pod) }) {
		return nil
	}
	return success(batchv1.JobReasonCompletionsReached, "The Job has all the successes that it needs")
}

// conclude stores a verdict, winds the Job down, and ends it once nothing is left.
func (p *pass) conclude(v verdict) {
	if storedVerdict(p.status) == nil {
		p.setCondition(v.interim, corev1.ConditionTrue, v.reason, v.message)
	} else {
		p.closeUnseen()
	}
	p.ledger.streak = failures{}
	p.ledger.retries = nil
	p.withdraw()
	intent := stopUncounted
	if v.interim == batchv1.JobFailureTarget {
		intent = stopAsFailed
	}
	for _, m := range p.members {
		p.windDown(m, intent)
	}
	busy := slices.ContainsFunc(
		p.members,
		func(m *member) bool { return tracking.Held(m.pod) || !tracking.Ended(m.pod) },
	)
	listed := p.status.UncountedTerminatedPods
	if !busy && len(p.actions)+len(p.ledger.open)+len(listed.Succeeded)+len(listed.Failed) == 0 {
		p.finish(v)
	}
}

// windDown leaves a pod that is already terminating to count as it would have, unless
// that means waiting for its end.
func (p *pass) windDown(m *member, intent stopIntent) {
	if tracking.Active(m.pod) || (tracking.Terminating(m.pod) && !p.spec.replacesTerminating()) {
		p.stop(m, intent)
	}
}

// closeUnseen gives up the attempts whose pods a live read does not find. It runs only
// once the verdict is stored, so every pod that was created before the verdict is seen.
func (p *pass) closeUnseen() {
	for _, n := range p.unseen {
		p.confirmations = append(p.confirmations, plan.Pods.ConfirmAbsent(podKey(p.job, n, p.ledger.open[n].index)))
		delete(p.ledger.open, n)
	}
}

func (p *pass) finish(v verdict) {
	// The API server wants a start time on every finished Job that had work to do.
	if p.status.StartTime == nil && (p.spec.workQueue() || p.spec.completions() > 0) {
		p.status.StartTime = new(p.now())
	}
	if v.interim == batchv1.JobFailureTarget {
		p.setCondition(batchv1.JobFailed, corev1.ConditionTrue, v.reason, v.message)
		p.events = append(p.events, plan.Warning(p.job, v.reason, v.message))
		return
	}
	p.setCondition(batchv1.JobComplete, corev1.ConditionTrue, v.reason, v.message)
	p.status.CompletionTime = new(p.now())
	if p.status.CompletionTime.Before(p.status.StartTime) {
		// The start was stamped by a replica whose clock is ahead.
		p.status.CompletionTime = p.status.StartTime
	}
	if !p.spec.workQueue() && p.successes() > p.spec.completions() {
		p.events = append(
			p.events,
			plan.Warning(p.job, "TooManySucceededPods", "More pods succeeded than the Job asked for"),
		)
	}
	p.events = append(p.events, plan.Normal(p.job, "Completed", "Job completed"))
}
