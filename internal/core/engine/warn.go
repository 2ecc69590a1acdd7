package engine

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/plan"
)

const (
	// failedWrite is the reason of the events that still reach a job when its status cannot be written.
	failedWrite = "FailedWrite"
	// warnAfter is how long conflicts and server errors may last without an event.
	warnAfter = 30 * time.Second
	// warnEvery repeats an event well before the API server forgets it.
	warnEvery = 5 * time.Minute
)

// warnOfFailures emits an event for each job that has a refused or lastingly failed effect.
func (e *Engine) warnOfFailures(s *retryState) {
	now := e.config.Now()
	warned := map[types.UID]bool{}
	for _, f := range s.failures {
		if !f.deservesWarning(now) {
			continue
		}
		f.warnedAt = now
		about := e.view.get(f.Target)
		if about == nil {
			about = f.effect.Object
		}
		if about == nil {
			continue
		}
		if owner := controllerOrSelf(about).GetUID(); !warned[owner] {
			warned[owner] = true
			e.warn(about, fmt.Sprintf("Cannot %s %s: %s", f.Verb, f.Target, f.Message))
		}
	}
}

func (f *failure) deservesWarning(now time.Time) bool {
	// An isolated effect whose back-off is over has not been wanted since.
	if now.Sub(f.warnedAt) < warnEvery || (f.effect.Isolated && !f.RetryAt.After(now)) {
		return false
	}
	if f.Outcome == plan.Refused {
		return f.effect.OnRefusal == nil && !namespaceEnding(f.err)
	}
	return now.Sub(f.Since) >= warnAfter
}

// warnOfNoDecision tells of a decision that panicked or lacked a resource. The subject may be nil.
func (e *Engine) warnOfNoDecision(subject plan.Object, err error, s *retryState) {
	if subject == nil || e.config.Now().Sub(s.warnedAt) < warnEvery {
		return
	}
	s.warnedAt = e.config.Now()
	cause, _, _ := strings.Cut(err.Error(), "\n")
	e.warn(subject, "Cannot act on it: "+cause)
}

// warn tells the object's controller too, since users look at the job and not at its pods or its Gang.
func (e *Engine) warn(about plan.Object, message string) {
	if about.GetUID() != "" {
		e.config.Emit(plan.Warning(about, failedWrite, message))
	}
	if owner := controllerOrSelf(about); owner != about {
		e.config.Emit(plan.Warning(owner, failedWrite, message))
	}
}

func controllerOrSelf(obj plan.Object) plan.Object {
	owner := metav1.GetControllerOfNoCopy(obj)
	if owner == nil {
		return obj
	}
	return &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: owner.APIVersion, Kind: owner.Kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: obj.GetNamespace(), Name: owner.Name, UID: owner.UID},
	}
}

func namespaceEnding(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}
