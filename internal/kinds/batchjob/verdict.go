package batchjob

import (
	"cmp"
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

// These are the built-in controller's messages. Clients such as JobSet match on them, so they are part of the API.
const (
	backoffLimitMessage     = "Job has reached the specified backoff limit"
	deadlineMessage         = "Job was active longer than specified deadline"
	maxFailedIndexesMessage = "Job has exceeded the specified maximal number of failed indexes"
	failedIndexesMessage    = "Job has failed indexes"
	completionsMessage      = "Reached expected number of succeeded pods"
	successPolicyFormat     = "Matched rules at index %d"
)

func failure(reason, message string) *verdict {
	return &verdict{interim: batchv1.JobFailureTarget, reason: reason, message: message}
}

func success(reason, message string) *verdict {
	return &verdict{interim: batchv1.JobSuccessCriteriaMet, reason: reason, message: message}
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
	first := cmp.Or(storedVerdict(p.status), failJob, p.judgeBackoffLimit(), p.judgeDeadline(), p.judgeIndexes())
	if first != nil {
		return first
	}
	if p.backlog > 0 {
		// A failure among the unrecorded pods could still win.
		return nil
	}
	return p.judgeSuccess()
}

func (p *pass) judgeBackoffLimit() *verdict {
	limit := p.spec.backoffLimit()
	if p.failures() > limit || p.restarts() >= max(limit, 1) {
		return failure(batchv1.JobReasonBackoffLimitExceeded, backoffLimitMessage)
	}
	return nil
}

// restarts returns the container restarts that count against the backoff limit.
func (p *pass) restarts() (sum int) {
	if p.spec.Template.Spec.RestartPolicy != corev1.RestartPolicyOnFailure {
		return 0
	}
	for _, m := range p.members {
		if !tracking.Ended(m.pod) && !p.blameless(m.pod) {
			sum += tracking.Restarts(m.pod)
		}
	}
	return sum
}

// deadline is zero if the Job's clock is not running or has no end.
func (p *pass) deadline() time.Time {
	const longestSeconds = math.MaxInt64 / int64(time.Second)
	seconds := p.spec.ActiveDeadlineSeconds
	running := p.status.StartTime != nil && !p.spec.suspended()
	if !running || seconds == nil || *seconds > longestSeconds {
		return time.Time{}
	}
	return p.status.StartTime.Add(time.Duration(*seconds) * time.Second)
}

func (p *pass) judgeDeadline() *verdict {
	if deadline := p.deadline(); deadline.IsZero() || !p.Reached(deadline) {
		return nil
	}
	return failure(batchv1.JobReasonDeadlineExceeded, deadlineMessage)
}

func (p *pass) judgeIndexes() *verdict {
	failed := p.failed.Len()
	switch limit := p.spec.MaxFailedIndexes; {
	case limit != nil && failed > int(*limit):
		return failure(batchv1.JobReasonMaxFailedIndexesExceeded, maxFailedIndexesMessage)
	case failed > 0 && failed+p.completed.Len() >= p.spec.completions():
		return failure(batchv1.JobReasonFailedIndexes, failedIndexesMessage)
	default:
		return nil
	}
}

func (p *pass) judgeSuccess() *verdict {
	if rule, met := matchSuccessPolicy(p.spec.SuccessPolicy, p.completed, p.spec.completions()); met {
		return success(batchv1.JobReasonSuccessPolicy, fmt.Sprintf(successPolicyFormat, rule))
	}
	needed := p.spec.completions()
	if p.spec.workQueue() {
		needed = 1
	}
	working := slices.ContainsFunc(p.members, func(m *member) bool { return tracking.Active(m.pod) })
	if p.successes() < needed || working {
		return nil
	}
	return success(batchv1.JobReasonCompletionsReached, completionsMessage)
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
	p.leaveGang()
	intent := stopUncounted
	if v.interim == batchv1.JobFailureTarget {
		intent = stopAsFailed
	}
	for _, m := range p.members {
		p.windDown(m, intent)
	}
	busy := slices.ContainsFunc(p.members, func(m *member) bool { return !tracking.Settled(m.pod) })
	if !busy && len(p.Actions) == 0 && len(p.ledger.open) == 0 && p.uncounted() == 0 {
		p.finish(v)
	}
}

// windDown stops a pod because the Job has its verdict. A pod that is already terminating counts as it would
// have anyway, unless that count would have to wait for the pod's end.
func (p *pass) windDown(m *member, intent stopIntent) {
	if p.spec.keepsPlace(m.pod) {
		p.stop(m, intent)
	}
}

// closeUnseen gives up the attempts whose pods a live read does not find. It runs only
// once the verdict is stored, so every pod that was created before the verdict is seen.
func (p *pass) closeUnseen() {
	for _, n := range p.unseen {
		p.Require(plan.Pods.ConfirmAbsent(podKey(p.job, n, p.ledger.open[n].index)))
		delete(p.ledger.open, n)
	}
}

func (p *pass) finish(v verdict) {
	// The API server wants a start time on every finished Job that had work to do.
	if p.status.StartTime == nil && (p.spec.workQueue() || p.spec.completions() > 0) {
		p.status.StartTime = new(p.Timestamp())
	}
	if v.interim == batchv1.JobFailureTarget {
		p.setCondition(batchv1.JobFailed, corev1.ConditionTrue, v.reason, v.message)
		p.Announce(plan.Warning(p.job, v.reason, v.message))
		return
	}
	p.setCondition(batchv1.JobComplete, corev1.ConditionTrue, v.reason, v.message)
	p.status.CompletionTime = new(p.Timestamp())
	if p.status.CompletionTime.Before(p.status.StartTime) {
		// The start was stamped by a replica whose clock is ahead.
		p.status.CompletionTime = p.status.StartTime
	}
	if !p.spec.workQueue() && p.successes() > p.spec.completions() {
		p.Announce(plan.Warning(p.job, "TooManySucceededPods", "More pods succeeded than the Job asked for"))
	}
	p.Announce(plan.Normal(p.job, "Completed", "Job completed"))
}
