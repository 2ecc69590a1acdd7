// Package kind is how a kind of API object describes itself to the rest of Muster.
package kind

import (
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/workload"
)

// Name is what --kinds calls a kind.
type Name string

// Definition is all that other packages know of a kind. The scheme, the list of CRDs and the rights to read
// follow from what its reconcilers watch.
type Definition struct {
	Name Name
	// Title is the plural that help texts use.
	Title    string
	Resource *plan.Resource

	// Reconcilers builds what runs the kind.
	Reconcilers Reconcilers
	// Host is nil unless the kind makes one gang of the batch/v1 Jobs that an object controls. Only one kind may.
	Host Host
	// Defaults is nil unless the kind reads the file of --defaults-file.
	Defaults *DefaultsFile

	// Needs are other resources without which the kind cannot run. If one is that of a kind, Muster must run that.
	Needs []*plan.Resource
	// NeedsGangs is set if the kind cannot run without the CRDs of gangs and queues.
	NeedsGangs bool
	// Exclusive is set if another project has a controller for the kind, and its objects cannot name the one that
	// is to run them. Under that project's CRD, the kind is off until --kinds names it.
	Exclusive bool
	// External is set if the kind keeps its own project's CRD and controller. Muster installs neither.
	External bool
	// ReplacesQueueController is set if the controller that the kind replaces also wrote the status of queues.
	ReplacesQueueController bool

	// Rights are what the controller needs beyond reading what the reconcilers watch.
	Rights []rbacv1.PolicyRule
	// UserRights are what users need beyond writing the kind's own objects.
	UserRights []rbacv1.PolicyRule

	// Job is how the commands show and change the kind. It is nil for a kind that neither is a job nor makes any.
	Job *workload.Kind
	// Group takes the place of Job for a kind that stands for the jobs of other controllers, and owns no pods.
	Group *workload.Kind
}

// IsJob reports whether objects of the kind run to an end.
func (d *Definition) IsJob() bool { return d.Job != nil && !d.Job.Recurs() }

// Hosts reports whether an object of the kind has one gang for all its Jobs, and so stands for them.
func (d *Definition) Hosts(obj plan.Object) bool { return d.Host != nil && d.Job.Queue(obj) != "" }

// Reconcilers builds the reconcilers of a kind for one cluster.
type Reconcilers func(Cluster) []plan.Reconciler

// Cluster says what a cluster has that a kind cannot take for granted.
type Cluster struct {
	// Gangs is set if the cluster has the CRDs of gangs and queues.
	Gangs bool
	// BesideVolcano is set if Volcano may be running.
	BesideVolcano bool
	// MaxBackOff, if set, limits the wait after a pod has failed.
	MaxBackOff time.Duration
	// Host is nil unless a kind that has one runs.
	Host Host
}

// DefaultsFile is how a kind reads the file of --defaults-file.
type DefaultsFile struct {
	// Usage describes the file's content in the flag's help.
	Usage string
	// Parse returns what takes the place of Definition.Reconcilers.
	Parse func(text []byte) (Reconcilers, error)
	// Faults returns what would fail a job under the file with this text.
	Faults func(text []byte, job plan.Object) []workload.Problem
}

// Allow returns the right to use verbs on a resource.
func Allow(resource *plan.Resource, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{resource.Group}, Resources: []string{resource.Plural}, Verbs: verbs}
}

// AllowSubresource returns the right to use verbs on a subresource.
func AllowSubresource(resource *plan.Resource, subresource string, verbs ...string) rbacv1.PolicyRule {
	rule := Allow(resource, verbs...)
	rule.Resources[0] += "/" + subresource
	return rule
}
