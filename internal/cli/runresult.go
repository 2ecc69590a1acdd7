package cli

import (
	"errors"
	"io"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/internal/client/follow"
	"muster.dev/muster/internal/client/junit"
	"muster.dev/muster/internal/kinds/workload"
)

// conclude reports on the jobs, and returns the run's result.
func (r *run) conclude(jobs []*follow.Job, ended error) error {
	r.display.Summarise(jobs, time.Now())
	r.adviseImages(jobs)
	r.adviseFit(jobs)
	report := func(w io.Writer) error { return junit.Write(w, r.display.Cases(jobs, time.Now())) }
	if err := errors.Join(printFollowed(r.stdout, &r.output, jobs), save(r.junit, report)); err != nil {
		return err
	}
	return resultOf(jobs, ended)
}

// resultOf turns the outcomes of jobs, and the error that ended the wait for them, into an exit code.
func resultOf(jobs []*follow.Job, ended error) error {
	has := func(outcome workload.Outcome) bool {
		return slices.ContainsFunc(jobs, func(j *follow.Job) bool { return j.State.Outcome == outcome })
	}
	exit, _ := errors.AsType[exitError](ended)
	switch {
	case ended != nil && exit.code != exitUnfinished:
		return ended
	case has(workload.Failed):
		// A failure says more than the timeout or stall of another job.
		return exitError{code: exitFailed, cause: exit.cause}
	case has(workload.Unfinished):
		return exitError{code: exitUnfinished, cause: exit.cause}
	default:
		return nil
	}
}

func printFollowed(w io.Writer, output *format, jobs []*follow.Job) error {
	var objects []*unstructured.Unstructured
	for _, job := range jobs {
		if job.Submitted() {
			objects = append(objects, job.Object)
		}
	}
	return output.print(w, listOf(objects))
}
