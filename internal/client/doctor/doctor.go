// Package doctor finds what keeps Muster from working on a cluster. It changes nothing.
package doctor

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/client/install"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/local/profile"
)

// Level is how much a finding matters.
type Level string

// The levels of a finding.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Problem Level = "problem"
)

// Finding is one result of a check.
type Finding struct {
	Level   Level  `json:"level"`
	Check   string `json:"check"`
	Message string `json:"message"`
}

const oldestMinor, newestMinor = 34, 37

type examination struct {
	install.Cluster
	// installed is nil without a Deployment.
	installed *install.Settings
	// local is set under "muster up", which runs a controller of its own.
	local     bool
	hasLeader bool
	choice    kinds.Choice

	// check is the name of the check that is running.
	check    string
	findings []Finding
}

// Examine runs every check. One that cannot be run is a problem.
func Examine(ctx context.Context, c install.Cluster) []Finding {
	e := &examination{Cluster: c}
	run := func(name string, check func(context.Context) error) {
		e.check = name
		if err := check(ctx); err != nil {
			e.found(Problem, "cannot check: %v", err)
		}
	}
	run("version", e.version)
	run("install", e.installation)
	run("apis", e.apis)
	run("rights", e.rights)
	run("leader", e.leader)
	run("jobs", e.jobs)
	run("podgroups", e.podGroups)
	run("queues", e.queues)
	return e.findings
}

func (e *examination) found(level Level, format string, args ...any) {
	e.findings = append(e.findings, Finding{Level: level, Check: e.check, Message: fmt.Sprintf(format, args...)})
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
	bindings := e.Typed.AdmissionregistrationV1().MutatingAdmissionPolicyBindings()
	_, err = bindings.Get(ctx, profile.HandoverPolicy, metav1.GetOptions{})
	e.local = err == nil
	e.installed, err = e.Installed(ctx)
	if err != nil {
		return err
	}
	switch {
	case e.installed != nil:
		e.choice.Asked = e.installed.Kinds
		e.found(OK, "the controller's image is %s", e.installed.Image)
	case e.local:
		e.found(OK, "this is a local cluster, which runs its own controller")
	default:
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
	var on kinds.Names
	for _, definition := range kinds.All {
		if why := e.choice.WhyNot(definition); why != "" {
			e.found(Warning, "%s are off: %s", definition.Name, why)
		} else {
			on = append(on, definition.Name)
		}
	}
	if len(on) > 0 {
		e.found(OK, "the cluster has the APIs for %s", on)
	}
	if len(e.Handover()) == 0 {
		e.found(Warning, install.NoHandover)
	}
	return nil
}

func (e *examination) leader(ctx context.Context) error {
	e.hasLeader = e.local
	if e.local {
		return nil
	}
	lease, err := e.Typed.CoordinationV1().Leases(install.Namespace).Get(ctx, install.Name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	const remedy = "see 'kubectl -n " + install.Namespace + " describe pods'"
	holder := ptr.Deref(lease.Spec.HolderIdentity, "")
	silence := time.Since(ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).Time).Round(time.Second)
	switch {
	case holder == "":
		e.found(Problem, "no replica holds the lease; %s", remedy)
	// Twice the lease allows for this machine's clock.
	case silence > 2*time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second:
		e.found(Problem, "%s last renewed the lease %s ago; %s", holder, silence, remedy)
	default:
		e.hasLeader = true
		e.found(OK, "%s holds the lease", holder)
	}
	return nil
}
