package audit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/internal/core/plan"
)

// closeness checks promise 10. It reads what is asked for from the jobs and the pods, and not from the Gangs.
type closeness struct {
	*gangs
	sets *jobSets
	// jobs has the latest of each, and groups the PodGroups by their keys too.
	jobs   map[types.UID]plan.Object
	groups map[plan.Key]*scheduling.PodGroup
	// asked has what each job has asked for in its own fields. It is edited for one that has changed that, whose pods
	// rightly keep the seats that they had.
	asked map[types.UID]string
	// bonded has the pods that have had a node, the latest last.
	bonded map[bond][]*gangPod
	known  map[types.UID]bool
}

const edited = "(edited)"

// bond is the pods of a job that must be in one domain.
type bond struct {
	job   types.UID
	part  string
	level level
}

func newCloseness(g *gangs, sets *jobSets) *closeness {
	return &closeness{
		gangs:  g,
		sets:   sets,
		jobs:   map[types.UID]plan.Object{},
		groups: map[plan.Key]*scheduling.PodGroup{},
		asked:  map[types.UID]string{},
		bonded: map[bond][]*gangPod{},
		known:  map[types.UID]bool{},
	}
}

func (*closeness) settled(time.Time) {}

func (c *closeness) observe(w *Write) {
	switch obj := w.Object.(type) {
	case *corev1.Pod:
		c.observePod(c.pods[obj.UID])
	case *batchv1.Job:
		c.observeJob(obj, obj.Spec.Scheduling, kueuesAnnotations(obj.Spec.Template.Annotations))
	case *grpcv1.LoadTest:
		c.observeJob(obj, kueuesAnnotations(obj.Annotations))
	case *scheduling.PodGroup:
		c.groups[plan.KeyOf(obj)] = obj
		c.observeJob(obj, obj.Spec.NetworkTopology, obj.Spec.SubGroupPolicy)
	case *volcano.Job:
		asked := []any{obj.Spec.NetworkTopology}
		for _, task := range obj.Spec.Tasks {
			asked = append(asked, task.PartitionPolicy, kueuesAnnotations(task.Template.Annotations))
		}
		c.observeJob(obj, asked...)
	case *jobset.JobSet:
		var asked []any
		for _, replicated := range obj.Spec.ReplicatedJobs {
			asked = append(asked, kueuesAnnotations(replicated.Template.Spec.Template.Annotations))
		}
		c.observeJob(obj, asked...)
	}
}

const kueuePrefix = "kueue.x-k8s.io/podset-"

// kueuesAnnotations has those about topology, without their prefix.
func kueuesAnnotations(all map[string]string) (own map[string]string) {
	for key, value := range all {
		name, isOwn := strings.CutPrefix(key, kueuePrefix)
		if !isOwn {
			continue
		}
		if own == nil {
			own = map[string]string{}
		}
		own[name] = value
	}
	return own
}

func (c *closeness) observeJob(job plan.Object, asked ...any) {
	// These fields came from JSON.
	encoded, _ := json.Marshal(asked)
	uid := job.GetUID()
	c.jobs[uid] = job
	if before, known := c.asked[uid]; known && before != string(encoded) {
		encoded = []byte(edited)
	}
	c.asked[uid] = string(encoded)
}

func nodeOf(pod *gangPod) string {
	if pod.placement != nil {
		return pinnedNode(pod.Pod)
	}
	return pod.Spec.NodeName
}

func (c *closeness) observePod(pod *gangPod) {
	if c.known[pod.UID] || nodeOf(pod) == "" || !pod.active() {
		return
	}
	c.known[pod.UID] = true
	for _, b := range append(c.bondsOf(pod), c.bondsInSet(pod)...) {
		// A pod that its job has let go is no longer the job's. That of a PodGroup needs no controller.
		_, isGroup := c.jobs[b.job].(*scheduling.PodGroup)
		left := func(other *gangPod) bool { return !other.active() || (!isGroup && controllerUID(other) == "") }
		others := slices.DeleteFunc(c.bonded[b], left)
		for _, other := range slices.Backward(others) {
			if pod.placement == nil || c.checkClose(pod, other, b.level) {
				break
			}
		}
		c.bonded[b] = append(others, pod)
	}
}

// checkClose compares a pod with an earlier one, which was compared with the others. It reports false for an earlier
// one that shows nothing.
func (c *closeness) checkClose(pod, other *gangPod, l level) (compared bool) {
	since := c.horizon(pod.placement)
	if other.placement != nil && c.horizon(other.placement).Before(since) {
		since = c.horizon(other.placement)
	}
	// The controller cannot know where the scheduler has just bound a pod that is in no gang.
	unseen := other.placement == nil && c.unseenBy(pod.placement, other.bound)
	if unseen || c.network.wasAbsentSince(nodeOf(other), since) {
		return false
	}
	if !c.network.wereClose(nodeOf(pod), nodeOf(other), l, since) {
		report := c.about(other.placement, other.last, pod.placement, pod.last)
		report(NearStaysNear, "pod %s was started on %s while pod %s was on %s, in another domain of %s",
			pod.Name, nodeOf(pod), other.Name, nodeOf(other), l)
	}
	return true
}

func (l level) String() string { return cmp.Or(l.label, l.tierName, fmt.Sprint("tier ", l.tier)) }

func (c *closeness) bondsOf(pod *gangPod) (bonds []bond) {
	job := c.jobs[controllerUID(pod)]
	if group := c.groups[groupOf(pod.Pod)]; group != nil {
		job = group
	}
	if job == nil || c.asked[job.GetUID()] == edited {
		return nil
	}
	add := func(part string, l level) { bonds = append(bonds, bond{job: job.GetUID(), part: part, level: l}) }
	annotations := pod.Annotations
	task := cmp.Or(pod.Annotations[volcano.TaskSpecKey], pod.Labels[volcano.TaskSpecKey])
	switch job := job.(type) {
	case *grpcv1.LoadTest:
		annotations = job.Annotations
	case *batchv1.Job:
		if config := job.Spec.Scheduling; config != nil && config.SchedulingConstraints != nil {
			for _, constraint := range config.SchedulingConstraints.Topology {
				add("", level{label: constraint.Key})
			}
		}
	case *volcano.Job:
		addOfVolcanoJob(add, job, task, pod.Labels[volcano.TaskPartitionID])
	case *scheduling.PodGroup:
		addOfPodGroup(add, job, pod.Pod)
	}
	addAnnotated(add, kueuesAnnotations(annotations), task, pod.Pod)
	return bonds
}

// bondsInSet are those that tie a pod to the pods of its JobSet's other Jobs.
func (c *closeness) bondsInSet(pod *gangPod) (bonds []bond) {
	set := c.sets.hostOf(pod.Pod)
	if set == nil || c.asked[set.UID] == edited {
		return nil
	}
	add := func(part string, l level) {
		bonds = append(bonds, bond{job: set.UID, part: part, level: l})
	}
	addAnnotated(add, kueuesAnnotations(pod.Annotations), pod.Labels[jobset.ReplicatedJobNameKey], pod.Pod)
	return bonds
}

type bondAdder func(part string, l level)

func (add bondAdder) tiers(part string, soft bool, tier *int, tierName string) {
	switch {
	case soft:
		return
	case tier != nil:
		add(part, level{tier: *tier})
	case tierName != "":
		add(part, level{tierName: tierName})
	}
}

func addOfVolcanoJob(add bondAdder, job *volcano.Job, task, partition string) {
	addField := func(part string, t *volcano.NetworkTopologySpec) {
		if t != nil {
			add.tiers(part, t.Mode == volcano.SoftNetworkTopologyMode, t.HighestTierAllowed, t.HighestTierName)
		}
	}
	addField("", job.Spec.NetworkTopology)
	for _, t := range job.Spec.Tasks {
		if t.Name == task && t.PartitionPolicy != nil {
			addField("partition "+task+" "+partition, t.PartitionPolicy.NetworkTopology)
		}
	}
}

func addOfPodGroup(add bondAdder, group *scheduling.PodGroup, pod *corev1.Pod) {
	addField := func(part string, t *scheduling.NetworkTopologySpec) {
		if t != nil {
			add.tiers(part, t.Mode == scheduling.SoftNetworkTopologyMode, t.HighestTierAllowed, t.HighestTierName)
		}
	}
	addField("", group.Spec.NetworkTopology)
	own := subgroupOf(&group.Spec, pod)
	for _, policy := range group.Spec.SubGroupPolicy {
		if own != (subgroup{}) && own.policy == policy.Name {
			addField(fmt.Sprint("subgroup ", own), policy.NetworkTopology)
		}
	}
}

func addAnnotated(add bondAdder, annotations map[string]string, task string, pod *corev1.Pod) {
	if key := annotations["required-topology"]; key != "" {
		add(cmp.Or(annotations["group-name"], "task "+task), level{label: key})
	}
	type slicing struct {
		Topology string
		Size     int
	}
	size, _ := strconv.Atoi(annotations["slice-size"])
	slicings := []slicing{{Topology: annotations["slice-required-topology"], Size: size}}
	// No pod is started under a list that cannot be read.
	_ = json.Unmarshal([]byte(annotations["slice-required-topology-constraints"]), &slicings)
	gang, s := seatOf(pod)
	for _, slice := range slicings {
		if slice.Size > 0 && gang.Name != "" {
			add(fmt.Sprint("slice ", task, " ", slice.Size, " ", s.member/slice.Size), level{label: slice.Topology})
		}
	}
}
