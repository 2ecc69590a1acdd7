package fit

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodevolumelimits"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumerestrictions"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumezone"

	"muster.dev/muster/internal/core/plan"
)

// storage runs kube-scheduler's volume plugins. It shows them only the claims, volumes and
// attachments of the pods and nodes that they are asked about.
type storage struct {
	catalog                             plan.View
	handle                              handle
	binding, zone, restrictions, limits fwk.FilterPlugin
	offeredNodes                        map[*node]bool
	// imagined counts the claims that stand in for those of ephemeral volumes.
	imagined int
}

// claimedPod is a pod's volumes, with a claim in place of each ephemeral one.
type claimedPod struct {
	all *corev1.Pod
	// binding leaves out the claims that are yet to be made, and are then bound with no regard to the node.
	binding *corev1.Pod
	// exclusive has the unbound claims that are tied to the pod's node from the moment that it is placed.
	exclusive *corev1.Pod
}

func (c *Cluster) startStorage() *storage {
	if c.storage != nil {
		return c.storage
	}
	h := newHandle(&snapshot{claimUsers: c.claimUsers})
	c.storage = &storage{
		catalog:      c.catalog,
		handle:       h,
		binding:      newPlugin(volumebinding.New, &config.VolumeBindingArgs{}, h),
		zone:         newPlugin(volumezone.New, nil, h),
		restrictions: newPlugin(volumerestrictions.New, nil, h),
		limits:       newPlugin(nodevolumelimits.NewCSI, nil, h),
		offeredNodes: map[*node]bool{},
	}
	whole := []*plan.Resource{plan.StorageClasses.Resource, plan.CSIDrivers.Resource, plan.Capacities.Resource}
	for _, resource := range whole {
		h.offer(resource, c.catalog.All(resource)...)
	}
	h.offer(plan.Volumes.Resource, c.catalog.Find(unboundVolumes.Index, "")...)
	for _, n := range c.nodes {
		for _, o := range n.occupants {
			c.storage.assume(o)
		}
	}
	return c.storage
}

func (s *storage) offerNamed(resource *plan.Resource, name string) {
	s.handle.offer(resource, s.catalog.Get(plan.Ref{Resource: resource, Key: plan.Key{Name: name}}))
}

func (s *storage) claimsOf(pod *corev1.Pod) *claimedPod {
	empty := func() *corev1.Pod { return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace}} }
	claimed := &claimedPod{all: empty(), binding: empty(), exclusive: empty()}
	for _, v := range pod.Spec.Volumes {
		claim := plan.Claims.Get(s.catalog, plan.Key{Namespace: pod.Namespace, Name: claimName(pod, &v)})
		imagined := claim == nil && v.Ephemeral != nil
		if imagined {
			claim = s.imagineClaim(pod.Namespace, v.Ephemeral.VolumeClaimTemplate)
		}
		if claim != nil {
			s.handle.offer(plan.Claims.Resource, claim)
			s.offerNamed(plan.Volumes.Resource, claim.Spec.VolumeName)
			source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}
			v.VolumeSource = corev1.VolumeSource{PersistentVolumeClaim: source}
		}
		delayed := claim != nil && waitsForConsumer(s.catalog, claim)
		claimed.all.Spec.Volumes = append(claimed.all.Spec.Volumes, v)
		if delayed || !imagined {
			claimed.binding.Spec.Volumes = append(claimed.binding.Spec.Volumes, v)
		}
		if delayed && (imagined || !sharedByNodes(claim)) {
			claimed.exclusive.Spec.Volumes = append(claimed.exclusive.Spec.Volumes, v)
		}
	}
	return claimed
}

func (s *storage) imagineClaim(
	namespace string,
	template *corev1.PersistentVolumeClaimTemplate,
) *corev1.PersistentVolumeClaim {
	s.imagined++
	// No real claim has a space in its name.
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("ephemeral ", s.imagined)},
	}
	if template != nil {
		claim.Annotations = template.Annotations
		claim.Spec = template.Spec
	}
	if claim.Spec.StorageClassName == nil {
		claim.Spec.StorageClassName = defaultClass(s.catalog)
	}
	return claim
}

func (s *storage) claimed(o *Occupant) *claimedPod {
	if o.claimed == nil {
		o.claimed = s.claimsOf(o.Pod)
	}
	return o.claimed
}

// assume keeps from other pods the volumes that an occupant's unbound claims will take.
func (s *storage) assume(o *Occupant) (undo func()) {
	undo = func() {}
	if !o.hasVolumes() || o.Pod.Spec.NodeName != "" {
		return undo
	}
	started := startCycle(s.binding, s.claimed(o).exclusive, nil)
	if !started.verdict.IsSuccess() || !started.accepts(s.infoOf(o.node)) {
		return undo
	}
	reserver := s.binding.(fwk.ReservePlugin)
	reserver.Reserve(context.Background(), started.state, started.pod, o.node.Name)
	return func() { reserver.Unreserve(context.Background(), started.state, started.pod, o.node.Name) }
}

// storageInfo is a node whose pods have claims in place of ephemeral volumes.
type storageInfo struct {
	nodeInfo
	storage *storage
}

func (i storageInfo) GetPods() (pods []fwk.PodInfo) {
	for o := range i.node.present() {
		if o.hasVolumes() {
			pods = append(pods, &framework.PodInfo{Pod: i.storage.claimed(o).all})
		}
	}
	return pods
}

func (s *storage) infoOf(n *node) storageInfo {
	if !s.offeredNodes[n] {
		s.offeredNodes[n] = true
		s.offerNamed(plan.CSINodes.Resource, n.Name)
		for _, attachment := range attachmentsByNode.Find(s.catalog, n.Name) {
			s.handle.offer(plan.Attachments.Resource, attachment)
			if name := attachment.Spec.Source.PersistentVolumeName; name != nil {
				s.offerNamed(plan.Volumes.Resource, *name)
			}
		}
	}
	return storageInfo{nodeInfo: nodeInfo{node: n}, storage: s}
}

// volumeRules must only be asked for a pod that has no ClaimObstacle.
func (c *Cluster) volumeRules(shape *Shape) rules {
	if !shape.hasVolumes() {
		return nil
	}
	s := c.startStorage()
	claimed := s.claimsOf(shape.Pod)
	return rules{
		s.rule("out of reach of its volumes", s.binding, claimed.binding),
		s.rule("out of reach of its volumes", s.zone, claimed.binding),
		s.rule("ruled out because another pod has sole use of one of its volumes", s.restrictions, claimed.all),
		s.rule("unable to attach more volumes", s.limits, claimed.all),
	}
}

func (s *storage) rule(says string, plugin fwk.FilterPlugin, pod *corev1.Pod) rule {
	var started *cycle
	passes := func(n *node) bool {
		if started == nil {
			started = startCycle(plugin, pod, nil)
		}
		return started.accepts(s.infoOf(n))
	}
	// Each pod changes which volumes are left for the next.
	return rule{says: says, passes: passes, moved: func(*node, int) { started = nil }}
}
