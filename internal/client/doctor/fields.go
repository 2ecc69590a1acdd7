package doctor

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/workload"
)

// consequences say what Muster does with a job that has a problem.
var consequences = map[workload.Effect]string{
	workload.Ignored: "it has no effect",
	workload.Waits:   "the job waits",
	workload.Fails:   "Muster does not run such a job",
}

// examineFields reports what Muster does not take as it is written, whichever controller has the job now.
func (e *examination) examineFields(job jobs.Job) {
	title := titleOf(job)
	if why := plan.Unreadable(job.Typed); why != "" {
		e.found(Problem, "%s: %s", title, why)
		return
	}
	for _, problem := range append(job.Kind.Problems(job.Typed), e.faultsUnderDefaults(job)...) {
		consequence := consequences[problem.Effect]
		cause := job.Kind.Names[0] + withoutIndexes(problem.Field) + consequence
		e.foundFor(cause, Warning, "%s: %s: %s, so %s", title, problem.Field, problem.Text, consequence)
	}
	e.unknownFields(title, job.Unstructured, job.Kind.Resource)
}

// faultsUnderDefaults is for a kind that Muster has yet to take. Once it has, the job's own status tells.
func (e *examination) faultsUnderDefaults(job jobs.Job) []workload.Problem {
	definition := definitionOf(job)
	if definition.Defaults == nil || definition.Defaults.Faults == nil || !e.leaves(definition) {
		return nil
	}
	var text []byte
	if e.installed != nil {
		text = []byte(e.installed.Defaults)
	}
	return definition.Defaults.Faults(text, job.Typed)
}

// unknownFields finds what the CRD of a later release of another project stores, and Muster's types lack.
func (e *examination) unknownFields(title string, obj *unstructured.Unstructured, resource *plan.Resource) {
	if !resource.IsCustom() {
		return
	}
	spec := map[string]any{"spec": obj.Object["spec"]}
	err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(spec, resource.New(), true)
	strict, is := runtime.AsStrictDecodingError(err)
	if !is {
		return
	}
	for _, err := range strict.Errors() {
		field := strings.TrimPrefix(err.Error(), "unknown field ")
		cause := fmt.Sprint(resource.GroupResource(), withoutIndexes(field))
		e.foundFor(cause, Warning, "%s has the field %s, which Muster does not know and ignores", title, field)
	}
}

var index = regexp.MustCompile(`\[\d+\]`)

func withoutIndexes(field string) string { return index.ReplaceAllString(field, "") }
