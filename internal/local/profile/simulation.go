package profile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"muster.dev/muster/internal/core/intset"
)

// AdmissionErrorAnnotation makes a node refuse every new pod, as a kubelet with a broken device plugin does.
// Its value is the cause that the pod's status gives.
const AdmissionErrorAnnotation = "muster.dev/simulate-admission-error"

// These pod annotations override a Simulation. With ".NAME" appended, they address one container.
const (
	DurationAnnotation  = "muster.dev/simulate-duration"
	ExitCodesAnnotation = "muster.dev/simulate-exit-codes"
)

// UntilStopped is the duration of a container that does not end by itself.
const UntilStopped time.Duration = -1

// Simulation says how containers end when nothing is executed.
type Simulation struct {
	// Duration and ExitCodes are schedules: rules separated by ";", each a list of values by attempt,
	// optionally after "INDEXES=". In "0;3-5=1,1,0" indexes 3 to 5 fail twice, and all others succeed.
	Duration, ExitCodes string
	// Servers are label selectors for the pods that run until their job stops them.
	Servers []string
}

// Script is how one container ends.
type Script struct {
	durations schedule[time.Duration]
	exitCodes schedule[int32]
}

// Duration returns how long an attempt at an index runs.
func (s Script) Duration(index, attempt int) time.Duration { return s.durations.at(index, attempt) }

// ExitCode returns how an attempt at an index ends.
func (s Script) ExitCode(index, attempt int) int32 { return s.exitCodes.at(index, attempt) }

// Validate checks both schedules.
func (s Simulation) Validate() error {
	_, err := s.ScriptFor(&corev1.Pod{}, &corev1.Container{})
	return err
}

// ScriptFor returns a container's script. The flags and the pod-wide annotations are about the containers
// that do a job's work. Init containers succeed at once, and sidecars and servers run until stopped,
// unless an annotation says otherwise.
func (s Simulation) ScriptFor(pod *corev1.Pod, container *corev1.Container) (Script, error) {
	var script Script
	var errs []error
	suffixes := []string{"", "." + container.Name}
	switch {
	case IsPlainInit(pod, container):
		suffixes = suffixes[1:]
	case podutil.IsRestartableInitContainer(container):
		suffixes = suffixes[1:]
		script.durations.fallback = UntilStopped
	case s.serves(pod):
		script.durations.fallback = UntilStopped
	default:
		script.durations.fallback = time.Second
		errs = append(errs, script.durations.add("--simulate-duration", s.Duration, parseDuration))
		errs = append(errs, script.exitCodes.add("--simulate-exit-codes", s.ExitCodes, parseExitCode))
	}
	for _, suffix := range suffixes {
		durations := DurationAnnotation + suffix
		exitCodes := ExitCodesAnnotation + suffix
		errs = append(errs, script.durations.add(durations, pod.Annotations[durations], parseDuration))
		errs = append(errs, script.exitCodes.add(exitCodes, pod.Annotations[exitCodes], parseExitCode))
	}
	return script, errors.Join(errs...)
}

func (s Simulation) serves(pod *corev1.Pod) bool {
	selects := func(text string) bool {
		selector, err := labels.Parse(text)
		return err == nil && selector.Matches(labels.Set(pod.Labels))
	}
	return pod.Spec.RestartPolicy == corev1.RestartPolicyAlways || slices.ContainsFunc(s.Servers, selects)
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
		return UntilStopped, nil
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
