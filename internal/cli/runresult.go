package cli

import (
	"errors"
	"io"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/printers"

	"muster.dev/muster/internal/follow"
	"muster.dev/muster/internal/junit"
	"muster.dev/muster/internal/workload"
)

// conclude reports on the jobs, and turns their outcomes and the error that ended the wait into the run's result.
func (r *run) conclude(jobs []*follow.Job, ended error) error {
	r.display.Summarise(jobs, time.Now())
	report := func(w io.Writer) error { return junit.Write(w, r.display.Cases(jobs, time.Now())) }
	if err := errors.Join(r.printObjects(jobs), save(r.junit, report)); err != nil {
		return err
	}
	has := func(outcome workload.Outcome) bool {
		return slices.ContainsFunc(jobs, func(j *follow.Job) bool { return j.State.Outcome == outcome })
	}
	exit, _ := errors.AsType[exitError](ended)
	switch {
	case ended != nil && exit.code != exitUnfinished:
		return ended
	case has(workload.Failed):
		// A failure says more than the timeout or stall of another job.
		return exitError{exitJobFailed, exit.cause}
	case has(workload.Unfinished):
		return exitError{exitUnfinished, exit.cause}
	default:
		return nil
	}
}

func (r *run) printObjects(jobs []*follow.Job) error {
	var printer printers.ResourcePrinter
	switch r.output {
	case "json":
		printer = &printers.JSONPrinter{}
	case "yaml":
		printer = &printers.YAMLPrinter{}
	default:
		return nil
	}
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}}
	for _, job := range jobs {
		if !job.Submitted() {
			continue
		}
		obj := job.Object.DeepCopy()
		obj.SetManagedFields(nil)
		list.Items = append(list.Items, *obj)
	}
	return printer.PrintObj(list, r.stdout)
}
