package volcanojob

import (
	"crypto/sha256"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/volcanojob/plugins"
)

// claimName follows from the job's UID, so it need not be written back to the spec.
func claimName(job *volcano.Job, volume int) string {
	if name := job.Spec.Volumes[volume].VolumeClaimName; name != "" {
		return name
	}
	return fmt.Sprintf("%s-pvc-%.6x", job.Name, sha256.Sum256(fmt.Append(nil, job.UID, "/", volume)))
}

// provide makes what the pods rely on, and reports whether all of it exists. It outlasts restarts.
func (p *pass) provide() (complete bool) {
	before := len(p.actions)
	for i, volume := range p.job.Spec.Volumes {
		key := plan.Key{Namespace: p.job.Namespace, Name: claimName(p.job, i)}
		if volume.VolumeClaim != nil && plan.Claims.Get(p.snapshot.View, key) == nil {
			p.create(
				plan.Claims.Resource,
				&corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: key.Name}, Spec: *volume.VolumeClaim},
				volcano.PVCError,
			)
		}
	}
	for _, wanted := range p.plugins.Objects() {
		p.ensure(wanted)
	}
	if name, build := p.plugins.Secret(); build != nil && !p.ledger.HasSecret {
		p.ledger.HasSecret = true
		p.deposits = append(
			p.deposits,
			plan.Secrets.Deposit(plan.Key{Namespace: p.job.Namespace, Name: name}, func() (plan.Object, error) {
				secret, err := build()
				return p.own(secret), err
			}).OrWarn(p.stored, string(volcano.PluginError), "Error creating the ssh Secret"),
		)
	}
	return len(p.actions) == before
}

func (p *pass) own(obj plan.Object) plan.Object {
	obj.SetNamespace(p.job.Namespace)
	obj.SetLabels(map[string]string{plan.MadeLabel: "true"})
	obj.SetOwnerReferences([]metav1.OwnerReference{owner.Reference(p.job)})
	return obj
}

func (p *pass) create(resource *plan.Resource, obj plan.Object, reason volcano.JobEvent) {
	p.actions = append(p.actions, resource.Create(p.own(obj)).OrWarn(p.stored, string(reason), "Error creating"))
}

// ensure keeps trying to create an object whose name is another's. The conflict then shows in the status.
func (p *pass) ensure(wanted plugins.Object) {
	existing := p.snapshot.View.Get(
		plan.Ref{Resource: wanted.Resource, Key: plan.Key{Namespace: p.job.Namespace, Name: wanted.GetName()}},
	)
	if existing == nil || !metav1.IsControlledBy(existing, p.job) {
		p.create(wanted.Resource, wanted.Object, volcano.PluginError)
		return
	}
	if hosts, is := wanted.Object.(*corev1.ConfigMap); is &&
		!maps.Equal(hosts.Data, existing.(*corev1.ConfigMap).Data) {
		edited := existing.(*corev1.ConfigMap).DeepCopy()
		edited.Data = hosts.Data
		p.actions = append(p.actions, plan.ConfigMaps.Update(edited))
	}
}
