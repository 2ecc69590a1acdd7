// Package doctor finds what keeps Muster from working on a cluster, and what a move to it would stop or change.
// It changes nothing.
package doctor

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/client/install"
	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/rivals"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/kind"
)

const oldestMinor, newestMinor = 34, 37

// existence is what the user can see of something.
type existence int

const (
	unknown existence = iota
	absent
	present
)

type examination struct {
	install.Cluster
	// namespace is where to look for what the user may not list in all namespaces.
	namespace        string
	storedQueues     func() ([]*scheduling.Queue, error)
	publishedDevices func() (published, error)

	// The checks fill in these for those that follow.
	deployment, leadership existence
	// installed is nil without a Deployment.
	installed *install.Settings
	// local is set under "muster up", which runs a controller of its own.
	local bool
	// choice has no Presence if the cluster's APIs could not be read.
	choice     kinds.Choice
	rivals     []rivals.Rival
	unfinished []jobs.Job

	check    progress
	findings []Finding
}

// Examine runs every check. The namespace is the user's own.
func Examine(ctx context.Context, c install.Cluster, namespace string) []Finding {
	e := &examination{Cluster: c, namespace: namespace}
	e.storedQueues = sync.OnceValues(func() ([]*scheduling.Queue, error) {
		return restapi.List(ctx, e.API, plan.Queues, metav1.NamespaceAll)
	})
	e.publishedDevices = sync.OnceValues(func() (published, error) { return e.readDevices(ctx) })
	// A check that cannot be run is a problem, unless it only looks for other projects.
	run := func(name string, unchecked Level, check func(context.Context) error) {
		e.check = progress{name: name, firstFinding: len(e.findings)}
		if err := check(ctx); err != nil {
			e.found(unchecked, "cannot check: %v", err)
		}
		e.reportDenials(unchecked)
	}
	run("version", Problem, e.version)
	run("install", Problem, e.installation)
	run("apis", Problem, e.apis)
	run("rights", Problem, e.rights)
	run("leader", Problem, e.leader)
	run("controllers", Warning, e.controllers)
	run("jobs", Problem, e.jobs)
	run("podgroups", Problem, e.podGroups)
	run("queues", Problem, e.queues)
	run("topology", Warning, e.hyperNodes)
	run("devices", Warning, e.devices)
	run("autoscaling", Warning, e.autoscaling)
	run("kinds", Warning, e.otherKinds)
	run("workloads", Warning, e.workloads)
	run("webhooks", Warning, e.webhooks)
	run("scheduler", Warning, e.schedulerConfiguration)
	return e.findings
}

// leaves reports whether Muster is known not to run a kind.
func (e *examination) leaves(definition *kind.Definition) bool {
	return e.deployment == absent || (e.knowsChoice() && !e.choice.Runs(definition))
}

// knowsChoice is false for a user who may not read the Deployment, which has the value of --kinds.
func (e *examination) knowsChoice() bool { return e.deployment == present && e.choice.Presence != nil }

// hasVolcano reports whether Volcano is installed, or has been.
func (e *examination) hasVolcano() bool {
	return e.deployment != unknown && e.choice.Presence != nil &&
		e.choice.Presence(plan.Queues.Resource) == plan.Foreign
}

func (e *examination) version(context.Context) error {
	info, err := e.Typed.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	v, err := version.ParseGeneric(info.GitVersion)
	if err != nil {
		return err
	}
	switch {
	case v.Minor() < oldestMinor:
		e.found(Problem, "Kubernetes %s is too old; Muster needs 1.%d", v, oldestMinor)
	case v.Minor() > newestMinor:
		e.found(Warning, "Kubernetes %s is newer than 1.%d, the last that Muster is tested on", v, newestMinor)
	default:
		e.found(OK, "Kubernetes %s", v)
	}
	return nil
}

func (e *examination) installation(ctx context.Context) (err error) {
	e.local = e.RunsOwnController(ctx)
	e.installed, err = e.Installed(ctx)
	if err != nil {
		return err
	}
	switch {
	case e.installed != nil:
		e.deployment = present
		e.choice.Asked = e.installed.Kinds
		e.found(OK, "the controller's image is %s", e.installed.Image)
	case e.local:
		e.deployment = present
		e.found(OK, "this is a local cluster, which runs its own controller")
	default:
		e.deployment = absent
		e.found(Problem, "Muster is not installed; run 'muster install'")
	}
	return nil
}

func (e *examination) apis(ctx context.Context) (err error) {
	survey, err := e.API.Survey(ctx, kinds.All.Custom())
	if err != nil {
		return err
	}
	e.choice.Presence = survey.Presence
	// Any user can see that Muster's own CRD is missing.
	if e.deployment == unknown && survey.Presence(plan.Gangs.Resource) == plan.Absent {
		e.deployment = absent
	}
	switch e.deployment {
	case present:
		e.reportChoice(e.choice, "%s are off: %s", "the cluster has the APIs for %s")
	case absent:
		afterInstall := kinds.Choice{Presence: withMustersCRDs(survey)}
		e.reportChoice(afterInstall, "'muster install' would leave %s off: %s", "'muster install' would run %s")
	case unknown:
		e.found(Warning, "cannot tell which kinds Muster runs without reading its Deployment")
	}
	if len(e.Handover()) == 0 {
		e.found(Warning, install.NoHandover)
	}
	return nil
}

// withMustersCRDs is the presence once install has added the CRDs that are absent.
func withMustersCRDs(survey restapi.Survey) func(*plan.Resource) plan.Presence {
	return func(resource *plan.Resource) plan.Presence {
		presence := survey.Presence(resource)
		if presence == plan.Foreign || kinds.All.IsExternal(resource.GroupVersionKind) {
			return presence
		}
		return plan.Present
	}
}

func (e *examination) reportChoice(choice kinds.Choice, offFormat, onFormat string) {
	var on kinds.Names
	for _, definition := range kinds.All {
		if definition.External && choice.Presence(definition.Resource) == plan.Absent {
			// Nothing is amiss on a cluster that does not use that project.
			continue
		}
		if why := choice.WhyNot(definition); why != "" {
			e.foundFor(string(definition.Name), Warning, offFormat, definition.Name, why)
		} else {
			on = append(on, definition.Name)
		}
	}
	if len(on) > 0 {
		e.found(OK, onFormat, on)
	}
}
