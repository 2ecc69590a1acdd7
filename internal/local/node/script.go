package node

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/internal/core/intset"
)

// These pod annotations override a Simulation. With ".NAME" appended, they address one container.
const (
	DurationAnnotation  = "muster.dev/simulate-duration"
	ExitCodesAnnotation = "muster.dev/simulate-exit-codes"
)

const untilStopped time.Duration = -1

// Simulation says how containers end when nothing is executed. Both fields are schedules:
// rules separated by ";", each a list of values by attempt, optionally after "INDEXES=".
// In "0;3-5=1,1,0" indexes 3 to 5 fail twice, and all others succeed.
type Simulation struct{ Duration, ExitCodes string }

// Script is how one container ends.
type Script struct {
	durations schedule[time.Duration]
	exitCodes schedule[int32]
}

// Validate checks both schedules.
func (s Simulation) Validate() error {
	_, err := s.ScriptFor(&corev1.Pod{}, &corev1.Container{})
	return err
}

// ScriptFor returns a container's script. The flags and the pod-wide annotations are about
// the containers that do a job's work. Init containers succeed at once, and containers
// that always restart or serve a LoadTest run until stopped, unless an annotation says otherwise.
func (s Simulation) ScriptFor(pod *corev1.Pod, container *corev1.Container) (Script, error) {
	script := Script{durations: schedule[time.Duration]{fallback: time.Second}}
	suffixes := []string{"", "." + container.Name}
	switch {
	case isPlainInit(pod, container):
		s = Simulation{}
		suffixes = suffixes[1:]
		script.durations.fallback = 0
	case podutil.IsRestartableInitContainer(container):
		s = Simulation{}
		suffixes = suffixes[1:]
		script.durations.fallback = untilStopped
	case pod.Spec.RestartPolicy == corev1.RestartPolicyAlways,
		slices.Contains([]string{grpcv1.ServerRole, grpcv1.ClientRole}, pod.Labels[grpcv1.RoleLabel]):
		s = Simulation{}
		script.durations.fallback = untilStopped
	}
	errs := []error{
		script.durations.add("--simulate-duration", s.Duration, parseDuration),
		script.exitCodes.add("--simulate-exit-codes", s.ExitCodes, parseExitCode),
	}
	for _, suffix := range suffixes {
		errs = append(
			errs,
			script.durations.add(DurationAnnotation+suffix, pod.Annotations[DurationAnnotation+suffix], parseDuration),
			script.exitCodes.add(
				ExitCodesAnnotation+suffix,
				pod.Annotations[ExitCodesAnnotation+suffix],
				parseExitCode,
			),
		)
	}
	return script, errors.Join(errs...)
}

type schedule[T any] struct {
	fallback T
	// The last rule that applies wins.
	rules []rule[T]
}

type rule[T any] struct {
	// indexes is nil if the rule is for all.
	indexes *intset.Set
	// byAttempt repeats its last value.
	byAttempt []T
}

func (s *schedule[T]) add(source, text string, parse func(string) (T, error)) error {
	var general, particular []rule[T]
	for clause := range strings.SplitSeq(strings.ReplaceAll(text, " ", ""), ";") {
		if clause == "" {
			continue
		}
		r, err := parseRule(clause, parse)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", source, err)
		case r.indexes == nil:
			general = append(general, r)
		default:
			particular = append(particular, r)
		}
	}
	s.rules = slices.Concat(s.rules, general, particular)
	return nil
}

func parseRule[T any](clause string, parse func(string) (T, error)) (r rule[T], err error) {
	if list, values, particular := strings.Cut(clause, "="); particular {
		indexes, err := intset.Parse(list)
		if err != nil {
			return r, err
		}
		r.indexes = &indexes
		clause = values
	}
	for text := range strings.SplitSeq(clause, ",") {
		value, err := parse(text)
		if err != nil {
			return r, err
		}
		r.byAttempt = append(r.byAttempt, value)
	}
	return r, nil
}

func (s *schedule[T]) at(index, attempt int) T {
	for _, r := range slices.Backward(s.rules) {
		if r.indexes == nil || r.indexes.Has(index) {
			return r.byAttempt[min(attempt, len(r.byAttempt)-1)]
		}
	}
	return s.fallback
}

func parseDuration(text string) (time.Duration, error) {
	if text == "forever" {
		return untilStopped, nil
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is neither a duration such as 2s nor \"forever\"", text)
	}
	return d, nil
}

func parseExitCode(text string) (int32, error) {
	code, err := strconv.ParseUint(text, 10, 8)
	if err != nil {
		return 0, fmt.Errorf("%q is not an exit code from 0 to 255", text)
	}
	return int32(code), nil
}

// slot is the piece of its job's work that a pod does. All pods without an index share one.
type slot struct {
	task  string
	index int
}

func slotOf(pod *corev1.Pod) slot {
	index, err := strconv.Atoi(
		cmp.Or(pod.Annotations[batchv1.JobCompletionIndexAnnotation], pod.Annotations[volcano.TaskIndex]),
	)
	if err != nil {
		index = -1
	}
	return slot{task: pod.Annotations[volcano.TaskSpecKey], index: index}
}
