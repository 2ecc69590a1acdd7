package script

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"
	flow "volcano.sh/apis/pkg/apis/flow/v1alpha1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// createNode is "node name CPUS [POOL [RACK]]".
func (s *Stage) createNode(ctx context.Context, line Line) error {
	const fields = "{metadata: {labels: {kubernetes.io/hostname: %s, pool: %q%s}}, " +
		"status: {allocatable: {cpu: %d, pods: 110}}}"
	name := line.Word(0)
	rack := line.Word(3)
	if rack != "" {
		rack = ", " + RackLabel + ": " + rack
	}
	body := fmt.Sprintf(fields, name, line.Word(2), rack, line.Number(1, 1))
	return s.createFrom(ctx, plan.Nodes.Resource, name, body)
}

// createForeignPod is "foreign name NODE": a pod of one CPU that the scheduler has just bound.
func (s *Stage) createForeignPod(ctx context.Context, line Line) error {
	const fields = "{spec: {nodeName: %s, containers: [{name: main, image: none, resources: {requests: {cpu: 1}}}]}}"
	return s.createFrom(ctx, plan.Pods.Resource, line.Word(0), fmt.Sprintf(fields, line.Word(1)))
}

// createVolcanoJob is "vcjob name {spec}".
func (s *Stage) createVolcanoJob(ctx context.Context, line Line) error {
	return s.createFrom(ctx, plan.VolcanoJobs.Resource, line.Word(0), "{spec: "+line.Body+"}")
}

// createQueuedJob is "queued name QUEUE {spec}", for a batch/v1 Job.
func (s *Stage) createQueuedJob(ctx context.Context, line Line) error {
	fields := "{metadata: {labels: {muster.dev/queue: " + line.Word(1) + "}}, spec: " + line.Body + "}"
	return s.createFrom(ctx, plan.Jobs.Resource, line.Word(0), fields)
}

// makeSchedulable gives the pods of a gang no node, and one CPU unless they say otherwise.
func makeSchedulable(obj plan.Object) {
	var specs []*corev1.PodSpec
	switch job := obj.(type) {
	case *volcano.Job:
		specs = taskSpecs(&job.Spec)
	case *volcano.CronJob:
		specs = taskSpecs(&job.Spec.JobTemplate.Spec)
	case *jobset.JobSet:
		specs = replicatedSpecs(job)
	case *flow.JobTemplate:
		specs = taskSpecs(&job.Spec)
	case *batchv1.Job:
		asksForGang := job.Spec.Scheduling != nil || job.Spec.Template.Spec.SchedulerName == "volcano"
		if job.Labels["muster.dev/queue"] != "" || asksForGang {
			specs = append(specs, &job.Spec.Template.Spec)
		}
	}
	for _, spec := range specs {
		spec.NodeName = ""
		if spec.RestartPolicy == "" {
			spec.RestartPolicy = corev1.RestartPolicyNever
		}
		if spec.Containers == nil {
			spec.Containers = []corev1.Container{{Name: "main", Image: "none"}}
		}
		if resources := &spec.Containers[0].Resources; resources.Requests == nil {
			resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}
		}
	}
}

// command is "command target ACTION".
func (s *Stage) command(ctx context.Context, line Line) error {
	found, err := s.find(line.Word(0))
	if err != nil {
		return err
	}
	s.commands++
	namespace := cmp.Or(found.Namespace, s.Namespace)
	return s.in(namespace).put(ctx, plan.Commands.Resource, &bus.Command{
		ObjectMeta:   metav1.ObjectMeta{Name: fmt.Sprint("command-", s.commands)},
		Action:       line.Word(1),
		TargetObject: metav1.NewControllerRef(found.Object, found.Resource.GroupVersionKind),
	})
}

// scale is "scale job TASK REPLICAS".
func (s *Stage) scale(ctx context.Context, line Line) error {
	job, _ := s.Get(plan.VolcanoJobs.Resource, line.Word(0)).(*volcano.Job)
	if job == nil {
		return fmt.Errorf("there is no Volcano Job %s", line.Word(0))
	}
	job = job.DeepCopy()
	size := int32(0)
	for i := range job.Spec.Tasks {
		t := &job.Spec.Tasks[i]
		if t.Name == line.Word(1) && t.PartitionPolicy == nil {
			t.Replicas = int32(line.Number(2, 1))
			t.MinAvailable = nil
		}
		size += t.Replicas
	}
	job.Spec.MinAvailable = min(job.Spec.MinAvailable, size)
	reply, err := s.API.Update(ctx, plan.VolcanoJobs.Ref(job), "", job)
	return s.absorb(plan.VolcanoJobs.Resource, reply, err)
}

func (f Facts) describeVolcanoJob(job *volcano.Job) {
	status := job.Status
	f["state"] = string(status.State.Phase)
	f["reason"] = status.State.Reason
	f["message"] = status.State.Message
	f["phases"] = ""
	for _, c := range status.Conditions {
		f.add("phases", string(c.Status))
	}
	for name, count := range map[string]int32{
		"pending":     status.Pending,
		"running":     status.Running,
		"succeeded":   status.Succeeded,
		"failed":      status.Failed,
		"terminating": status.Terminating,
		"retries":     status.RetryCount,
		"version":     status.Version,
	} {
		f.set(name, count)
	}
}

func (s *Stage) gangsOf(job string) []*v1alpha1.Gang {
	if group := s.groupOf(job); group != nil {
		job = group.Name
	}
	return slices.DeleteFunc(All(s, plan.Gangs), func(g *v1alpha1.Gang) bool {
		owner := metav1.GetControllerOfNoCopy(g)
		return owner == nil || owner.Name != job
	})
}

func (f Facts) describeGangs(s *Stage, job string) {
	f["gang"] = ""
	f["claim"] = ""
	f["sums"] = "0"
	f["domains"] = ""
	f.describePlaceholders(s, job)
	for _, g := range s.gangsOf(job) {
		f.add("gang", string(g.Status.State))
		f.describeClaim(g.Status.Claim)
		for _, domain := range g.Status.Domains {
			f.add("domains", domain.Name)
		}
		f["gang-reason"] = g.Status.Reason
		if g.Status.HoldsSums && g.Spec.Group != nil {
			f.set("sums", g.Spec.Group.Sums.Cpu())
		}
	}
}

// describePlaceholders goes by their names, since they may outlast the job's Gang.
func (f Facts) describePlaceholders(s *Stage, job string) {
	if group := s.groupOf(job); group != nil {
		job = group.Name
	}
	count := 0
	keys := map[string]bool{}
	for _, pod := range All(s, plan.Pods) {
		if !strings.HasPrefix(pod.Annotations["muster.dev/placeholder-for"], job+"-") {
			continue
		}
		count++
		for key := range pod.Labels {
			keys[path.Base(key)] = true
		}
	}
	f.set("placeholders", count)
	f["placeholder-labels"] = sortedKeys(keys)
}
