package script

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/cronjob"
	"muster.dev/muster/internal/kinds/jobflow"
)

// ImaginaryNode has the pods that belong to no gang. They need a node to be deleted gracefully, and no scheduler need
// run for this one.
const ImaginaryNode = "node-1"

const (
	defaultPod = `{"spec": {"nodeName": "` + ImaginaryNode + `", "restartPolicy": "Never",
		"containers": [{"name": "main", "image": "none"}]}}`
	defaultJob   = `{"spec": {"template": ` + defaultPod + `}}`
	defaultGuard = `{"spec": {"selector": {"matchLabels": {"app": "operand"}}, "nodeSelector": {"role": "member"},
		"probe": {"target": "Loopback", "tcpSocket": {"port": 1}}}}`
)

var defaults = map[*plan.Resource]string{
	plan.Pods.Resource:      defaultPod,
	plan.Jobs.Resource:      defaultJob,
	plan.PodGuards.Resource: defaultGuard,
	plan.LoadTests.Resource: defaultLoadTest,
	CronJobs.Resource:       `{"spec": {"jobTemplate": ` + defaultJob + `}}`,

	cronjob.CronJobs.Resource:  `{"spec": {"jobTemplate": {"spec": ` + oneTask + `}}}`,
	jobflow.Templates.Resource: `{"spec": ` + oneTask + `}`,
}

func toJSON(body string) ([]byte, error) {
	data, err := yaml.YAMLToJSON([]byte(body))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadLine, err)
	}
	return data, nil
}

// create is "create Kind/name {fields}".
func (s *Stage) create(ctx context.Context, line Line) error {
	kind, name, _ := strings.Cut(line.Word(0), "/")
	resource, err := resourceOfKind(kind)
	if err != nil {
		return err
	}
	return s.createFrom(ctx, resource, name, line.Body)
}

// createJob is "job name {spec}".
func (s *Stage) createJob(ctx context.Context, line Line) error {
	return s.createFrom(ctx, plan.Jobs.Resource, line.Word(0), "{spec: "+line.Body+"}")
}

func (s *Stage) createFrom(ctx context.Context, resource *plan.Resource, name, body string) error {
	data, err := toJSON(body)
	if base, has := defaults[resource]; has && err == nil {
		data, err = jsonpatch.MergePatch([]byte(base), data)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrBadLine, err)
	}
	return s.createFromJSON(ctx, resource, name, data)
}

func (s *Stage) createFromJSON(ctx context.Context, resource *plan.Resource, name string, data []byte) error {
	obj := resource.New()
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(obj); err != nil {
		return fmt.Errorf("%w: %w", ErrBadLine, err)
	}
	obj.SetName(name)
	return s.put(ctx, resource, obj)
}

func (s *Stage) put(ctx context.Context, resource *plan.Resource, obj plan.Object) error {
	if !resource.ClusterScoped {
		obj.SetNamespace(s.Namespace)
	}
	if other := s.Get(resource, obj.GetName()); other != nil && other.GetNamespace() != obj.GetNamespace() {
		return fmt.Errorf("the name %s is in use in the namespace %s", other.GetName(), other.GetNamespace())
	}
	makeSchedulable(obj)
	switch typed := obj.(type) {
	case *batchv1.Job:
		s.handOver(&typed.Spec)
	case *batchv1.CronJob:
		s.handOver(&typed.Spec.JobTemplate.Spec)
	case *jobset.JobSet:
		s.completeJobSet(typed)
	}
	reply, err := s.API.Create(ctx, resource.Ref(obj), obj)
	return s.absorb(resource, reply, err)
}

func (s *Stage) handOver(spec *batchv1.JobSpec) {
	if spec.ManagedBy == nil && s.ManagedBy != "" {
		spec.ManagedBy = &s.ManagedBy
	}
}

// copyJob is "copy a b". It exports a Job and creates it again with the least editing that the API server allows.
func (s *Stage) copyJob(ctx context.Context, line Line) error {
	original, _ := s.Get(plan.Jobs.Resource, line.Word(0)).(*batchv1.Job)
	if original == nil {
		return fmt.Errorf("there is no Job %s", line.Word(0))
	}
	job := original.DeepCopy()
	job.ObjectMeta = metav1.ObjectMeta{Name: line.Word(1), Annotations: job.Annotations}
	job.Spec.Selector = nil
	job.Spec.Template.Labels = nil
	job.Spec.ManualSelector = nil
	return s.put(ctx, plan.Jobs.Resource, job)
}

// edit is "edit target {spec fields}".
func (s *Stage) edit(ctx context.Context, line Line) error {
	line.Body = "{spec: " + line.Body + "}"
	return s.patch(ctx, line)
}

// patch is "patch target {fields}" and "patch-status target {status fields}".
func (s *Stage) patch(ctx context.Context, line Line) error {
	found, err := s.find(line.Word(0))
	if err != nil {
		return err
	}
	part := engine.Whole
	if line.Command == "patch-status" {
		part = engine.Status
		line.Body = "{status: " + line.Body + "}"
	}
	body, err := toJSON(line.Body)
	if err != nil {
		return err
	}
	reply, err := s.API.Patch(ctx, found.Ref, part, types.MergePatchType, body)
	return s.absorb(found.Resource, reply, err)
}

// delete is "delete target [orphan|foreground|force]".
func (s *Stage) delete(ctx context.Context, line Line) error {
	found, err := s.find(line.Word(0))
	if err != nil {
		return err
	}
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	switch line.Word(1) {
	case "orphan":
		options.PropagationPolicy = new(metav1.DeletePropagationOrphan)
	case "foreground":
		options.PropagationPolicy = new(metav1.DeletePropagationForeground)
	case "force":
		options.GracePeriodSeconds = new(int64(0))
	}
	reply, err := s.API.Delete(ctx, found.Ref, options)
	return s.absorb(found.Resource, reply, err)
}

// evict is "evict pod".
func (s *Stage) evict(ctx context.Context, line Line) error {
	pod, err := s.findPod(line.Word(0))
	if err != nil {
		return err
	}
	return s.API.Evict(ctx, plan.Pods.Ref(pod), metav1.DeleteOptions{})
}
