package jobflow

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	flow "volcano.sh/apis/pkg/apis/flow/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/decision"
)

// These keys have "NAMESPACE.NAME" on each job of a flow, as under Volcano.
const (
	flowKey     = "volcano.sh/createdByJobFlow"
	templateKey = "volcano.sh/createdByJobTemplate"
)

// maxListedJobs bounds the status of a template that many flows use.
const maxListedJobs = 1000

// originOf has each key as an annotation, and as a label too if a label can hold its value.
func originOf(f *flow.JobFlow, template *flow.JobTemplate) (origin metav1.ObjectMeta) {
	for key, name := range map[string]string{flowKey: f.Name, templateKey: template.Name} {
		value := f.Namespace + "." + name
		metav1.SetMetaDataAnnotation(&origin, key, value)
		if len(content.IsLabelValue(value)) == 0 {
			metav1.SetMetaDataLabel(&origin, key, value)
		}
	}
	return origin
}

// templateOf returns the key of the template from which a job was made, if there is one.
func templateOf(_ plan.View, job *volcano.Job) []plan.Key {
	if name, made := strings.CutPrefix(job.Annotations[templateKey], job.Namespace+"."); made {
		return []plan.Key{{Namespace: job.Namespace, Name: name}}
	}
	return nil
}

var madeFrom = plan.VolcanoJobs.IndexBy(func(job *volcano.Job) (keys []string) {
	for _, key := range templateOf(nil, job) {
		keys = append(keys, key.String())
	}
	return keys
})

// templateKind is the reconciler that lists, in a JobTemplate's status, the jobs that were made from it.
type templateKind struct{}

func (templateKind) Name() string { return "jobtemplate" }

func (templateKind) Watches() []plan.Watch {
	return []plan.Watch{
		Templates.Watch(decision.Itself[*flow.JobTemplate]),
		plan.VolcanoJobs.Watch(templateOf, madeFrom),
	}
}

func (templateKind) Decide(s plan.Snapshot) (p plan.Plan) {
	template := Templates.Get(s.View, s.Key)
	if template == nil || template.DeletionTimestamp != nil {
		return p
	}
	jobs := madeFrom.Find(s.View, s.Key.String())
	var names []string
	for _, job := range jobs[:min(len(jobs), maxListedJobs)] {
		names = append(names, job.Name)
	}
	if !slices.Equal(names, template.Status.JobDependsOnList) {
		edited := *template
		edited.Status.JobDependsOnList = names
		p.Then(Templates.WriteStatus(&edited))
		p.Unhurried = true
	}
	return p
}
