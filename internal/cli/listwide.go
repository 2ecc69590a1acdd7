package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"
	resources "k8s.io/component-helpers/resource"

	"muster.dev/muster/internal/client/forecast"
	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/client/why"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/admission"
)

// prospects are what a wide list needs beside the jobs. A map is nil if it could not be read.
type prospects struct {
	priorities admission.Priorities
	forecasts  map[types.UID]*forecast.Job
}

// readProspects says what it cannot read, and does without.
func readProspects(cmd *cobra.Command, client *submit.Client, found []jobs.Job) (p prospects) {
	say := sayTo(cmd.ErrOrStderr())
	classes, err := restapi.List(cmd.Context(), client.API, plan.PriorityClasses, metav1.NamespaceAll)
	if err == nil {
		p.priorities = admission.PrioritiesOf(classes)
	} else {
		say("Not known: %s", why.NotKnown("the values of priorities", err))
	}
	if !slices.ContainsFunc(found, awaitsStart) {
		return p
	}
	p.forecasts, err = readForecasts(cmd, client)
	if err != nil {
		say("Not known: %s", why.NotKnown("when the jobs start", err))
	}
	return p
}

func readForecasts(cmd *cobra.Command, client *submit.Client) (map[types.UID]*forecast.Job, error) {
	cluster, err := readCluster(cmd.Context(), client)
	if err != nil {
		return nil, err
	}
	all, err := cluster.Forecast(cmd.Context(), time.Now())
	if err != nil {
		return nil, err
	}
	byJob := map[types.UID]*forecast.Job{}
	for _, j := range all.Jobs {
		byJob[j.UID] = j
	}
	return byJob, nil
}

func awaitsStart(job jobs.Job) bool {
	return job.Managed() && job.State.Category() == workload.Waiting
}

// priorityOf falls back on the name of the class.
func (p prospects) priorityOf(job jobs.Job) string {
	if value, known := p.priorities[job.State.PriorityClass]; known {
		return fmt.Sprint(value)
	}
	return job.State.PriorityClass
}

// startOf is empty for a job that waits for no room.
func (p prospects) startOf(job jobs.Job) string {
	switch j := p.forecasts[job.GetUID()]; {
	case !awaitsStart(job):
		return ""
	case j == nil:
		return "unknown"
	case j.Outcome == forecast.Never:
		return "never"
	case j.Outcome == forecast.Runs || j.Outcome == forecast.Evicted:
		return ""
	case j.Start.IsZero():
		return "unknown"
	default:
		return duration.HumanDuration(max(time.Until(j.Start), 0))
	}
}

// whyNever is empty for a job that can start. The status of one that cannot may only say that it is not its turn.
func (p prospects) whyNever(job jobs.Job) string {
	j := p.forecasts[job.GetUID()]
	if j == nil || j.Outcome != forecast.Never || !awaitsStart(job) {
		return ""
	}
	return j.Message
}

// gpusOf counts those of all pods that the job runs at once. It reads limits, since a device's request must equal its
// limit, and a template may leave the request out.
func gpusOf(job jobs.Job) string {
	var count int64
	for _, set := range job.Kind.PodSets(job.Typed) {
		limits := resources.PodLimits(&corev1.Pod{Spec: set.Template.Spec}, resources.PodResourcesOptions{})
		for name, limit := range limits {
			if isGPU(name) {
				count += limit.Value() * int64(set.Count)
			}
		}
	}
	if count == 0 {
		return ""
	}
	return fmt.Sprint(count)
}

// isGPU knows names such as nvidia.com/gpu and gpu.intel.com/i915, and none of a GPU's memory or other fractions.
func isGPU(name corev1.ResourceName) bool {
	return strings.HasSuffix(string(name), "/gpu") || name == "gpu.intel.com/i915" || name == "gpu.intel.com/xe"
}
