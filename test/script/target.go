package script

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/cronjob"
	"muster.dev/muster/internal/kinds/jobflow"
	"muster.dev/muster/internal/kinds/jobset"
)

// Resources that only scripts need.
var (
	CronJobs = plan.Declare[batchv1.CronJob](batchv1.SchemeGroupVersion.WithKind("CronJob"), "cronjobs")
	Events   = plan.Declare[corev1.Event](corev1.SchemeGroupVersion.WithKind("Event"), "events")
)

var (
	// JobResources are those in which a bare name is looked up.
	JobResources = []*plan.Resource{
		plan.Jobs.Resource,
		plan.VolcanoJobs.Resource,
		plan.LoadTests.Resource,
		plan.PodGroups.Resource,
		Workloads.Resource,
		cronjob.CronJobs.Resource,
		jobflow.Flows.Resource,
		jobset.JobSets.Resource,
	}
	// named lacks Namespaces, which no stock controller is to collect.
	named = []*plan.Resource{
		plan.Jobs.Resource,
		plan.Pods.Resource,
		plan.Quotas.Resource,
		CronJobs.Resource,
		plan.VolcanoJobs.Resource,
		plan.Gangs.Resource,
		plan.Queues.Resource,
		plan.Commands.Resource,
		plan.Nodes.Resource,
		plan.HyperNodes.Resource,
		plan.PriorityClasses.Resource,
		plan.Services.Resource,
		plan.ConfigMaps.Resource,
		plan.Secrets.Resource,
		plan.NetworkPolicies.Resource,
		plan.Claims.Resource,
		plan.StorageClasses.Resource,
		plan.DeviceClasses.Resource,
		plan.ResourceSlices.Resource,
		plan.ResourceClaims.Resource,
		plan.ResourceClaimTemplates.Resource,
		plan.DeviceTaintRules.Resource,
		plan.PodGuards.Resource,
		plan.Budgets.Resource,
		plan.LoadTests.Resource,
		plan.PodGroups.Resource,
		plan.ReplicaSets.Resource,
		plan.StatefulSets.Resource,
		plan.DaemonSets.Resource,
		Workloads.Resource,
		cronjob.CronJobs.Resource,
		jobflow.Flows.Resource,
		jobset.JobSets.Resource,
		jobflow.Templates.Resource,
	}
)

func resourceOfKind(kind string) (*plan.Resource, error) {
	if kind == plan.Namespaces.Kind {
		return plan.Namespaces.Resource, nil
	}
	i := slices.IndexFunc(named, func(r *plan.Resource) bool {
		return (r.Kind == kind && r != plan.VolcanoJobs.Resource) ||
			(kind == "VolcanoJob" && r == plan.VolcanoJobs.Resource)
	})
	if i < 0 {
		return nil, fmt.Errorf("%w: there is no kind %q", ErrBadLine, kind)
	}
	return named[i], nil
}

// Found is an object on a stage.
type Found struct {
	plan.Ref
	Object plan.Object
}

// Everything returns the objects that scripts can name, in a fixed order.
func (s *Stage) Everything() (all []Found) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, resource := range named {
		for _, obj := range s.objects[resource] {
			all = append(all, Found{Ref: resource.Ref(obj), Object: obj})
		}
	}
	return all
}

var podSelector = regexp.MustCompile(`^([\w-]+)(\*|~|@\d+|\[[\w-]+\])$`)

// find resolves a name: "a" is a job, and "Kind/name" any object. Of the pods of the job
// a, "a*" is the oldest active one, "a~" the oldest terminating one, "a@0" the first that
// it ever had, and "a[2]" the active one in slot 2. "a+" is the job's Gang.
func (s *Stage) find(name string) (Found, error) {
	resources := JobResources
	if match := podSelector.FindStringSubmatch(name); match != nil {
		for i, pod := range s.PodsOf(match[1]) {
			if pod != nil && selects(match[2], i, pod) {
				return Found{Ref: plan.Pods.Ref(pod), Object: pod}, nil
			}
		}
	} else if job, ofGang := strings.CutSuffix(name, "+"); ofGang {
		if gangs := s.gangsOf(job); len(gangs) > 0 {
			return Found{Ref: plan.Gangs.Ref(gangs[0]), Object: gangs[0]}, nil
		}
	} else if kind, rest, qualified := strings.Cut(name, "/"); qualified {
		resource, err := resourceOfKind(kind)
		if err != nil {
			return Found{}, err
		}
		resources = []*plan.Resource{resource}
		name = rest
	}
	for _, resource := range resources {
		if obj := s.Get(resource, name); obj != nil {
			return Found{Ref: resource.Ref(obj), Object: obj}, nil
		}
	}
	return Found{}, fmt.Errorf("there is no %s", name)
}

func selects(selector string, ordinal int, pod *corev1.Pod) bool {
	switch selector[0] {
	case '*':
		return Active(pod)
	case '~':
		return pod.DeletionTimestamp != nil && !Ended(pod)
	case '@':
		return selector[1:] == strconv.Itoa(ordinal)
	default:
		return Active(pod) && selector == "["+slotOf(pod)+"]"
	}
}

func slotOf(pod *corev1.Pod) string {
	if task := pod.Annotations[volcano.TaskSpecKey]; task != "" {
		return task + "-" + pod.Annotations[volcano.TaskIndex]
	}
	return cmp.Or(pod.Labels[grpcv1.RoleLabel], pod.Annotations[batchv1.JobCompletionIndexAnnotation])
}

// Ended reports whether a pod's phase is terminal.
func Ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Active reports whether a pod has neither ended nor been deleted.
func Active(pod *corev1.Pod) bool { return !Ended(pod) && pod.DeletionTimestamp == nil }

// findPod returns a copy that the caller may change.
func (s *Stage) findPod(name string) (*corev1.Pod, error) {
	found, err := s.find(name)
	if err != nil {
		return nil, err
	}
	pod, isPod := found.Object.(*corev1.Pod)
	if !isPod {
		return nil, fmt.Errorf("%w: %s is no pod", ErrBadLine, name)
	}
	return pod.DeepCopy(), nil
}
