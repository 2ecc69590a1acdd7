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

// claimName returns the name of a volume's claim. That of a claim which Muster creates follows from the job's UID,
// so it need not be written back to the spec.
func claimName(job *volcano.Job, volume int) string {
	if name := job.Spec.Volumes[volume].VolumeClaimName; name != "" {
		return name
	}
	return fmt.Sprintf("%s-pvc-%.6x", job.Name, sha256.Sum256(fmt.Append(nil, job.UID, "/", volume)))
}

// missingObjects returns the writes that must succeed before any pod is created: those of the claims and of the
// plugins' objects. These objects outlast restarts.
func (p *pass) missingObjects() (writes []plan.Effect) {
	for i, volume := range p.job.Spec.Volumes {
		name := claimName(p.job, i)
		if volume.VolumeClaim == nil || plan.Claims.Get(p.View, p.Sibling(name)) != nil {
			continue
		}
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: *volume.VolumeClaim}
		writes = append(writes, p.create(plan.Claims.Resource, claim, volcano.PVCError))
	}
	for _, wanted := range p.plugins.Objects() {
		writes = append(writes, p.ensure(wanted)...)
	}
	return writes
}

// depositSecret creates the ssh plugin's Secret before the ledger says that it exists.
func (p *pass) depositSecret() {
	name, build := p.plugins.Secret()
	if build == nil || p.ledger.HasSecret {
		return
	}
	p.ledger.HasSecret = true
	deposit := plan.Secrets.Deposit(p.Sibling(name), func() (plan.Object, error) {
		secret, err := build()
		if err != nil {
			return nil, err
		}
		return p.own(secret), nil
	})
	p.Require(deposit.OrWarn(p.stored, string(volcano.PluginError), "Error creating the ssh Secret"))
}

func (p *pass) own(obj plan.Object) plan.Object {
	obj.SetNamespace(p.job.Namespace)
	obj.SetLabels(map[string]string{plan.MadeLabel: "true"})
	obj.SetOwnerReferences([]metav1.OwnerReference{owner.Reference(p.job)})
	return obj
}

func (p *pass) create(resource *plan.Resource, obj plan.Object, reason volcano.JobEvent) plan.Effect {
	return resource.Create(p.own(obj)).OrWarn(p.stored, string(reason), "Error creating")
}

// ensure returns the write that an object needs, if any. It keeps trying to create an object whose name is
// another's, so that the conflict shows in the status.
func (p *pass) ensure(wanted plugins.Object) []plan.Effect {
	existing := p.View.Get(plan.Ref{Resource: wanted.Resource, Key: p.Sibling(wanted.GetName())})
	if existing == nil || !metav1.IsControlledBy(existing, p.job) {
		return []plan.Effect{p.create(wanted.Resource, wanted.Object, volcano.PluginError)}
	}
	// Only the host files change, when the job is scaled.
	hosts, isConfigMap := wanted.Object.(*corev1.ConfigMap)
	if !isConfigMap || maps.Equal(hosts.Data, existing.(*corev1.ConfigMap).Data) {
		return nil
	}
	edited := existing.(*corev1.ConfigMap).DeepCopy()
	edited.Data = hosts.Data
	return []plan.Effect{plan.ConfigMaps.Update(edited)}
}
