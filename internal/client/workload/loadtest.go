package workload

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/loadtest"
)

// A LoadTest has no Check: its faults are results, which its status reports while the other tests of a run go on.
var loadTest = Kind{
	Resource: plan.LoadTests.Resource,
	Names:    []string{"loadtest", "loadtests"},
	RetryAt:  gangRetryAt,
	Prepare:  func(*unstructured.Unstructured, bool) {},
	PodSets:  func(obj plan.Object) []PodSet { return loadTestPodSets(obj.(*grpcv1.LoadTest).DeepCopy()) },
	State:    func(obj plan.Object) State { return loadTestState(obj.(*grpcv1.LoadTest)) },
	Queue:    func(obj plan.Object) string { return loadtest.QueueOf(obj.(*grpcv1.LoadTest)) },
}

func loadTestPodSets(test *grpcv1.LoadTest) (sets []PodSet) {
	test.Name = cmp.Or(test.Name, test.GenerateName+"xxxxx")
	for _, c := range loadtest.Components(test, loadtest.WithoutImages) {
		pod := c.Pod()
		set := PodSet{
			Field:           c.Field + ".",
			Count:           1,
			Template:        corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec},
			ContainerFields: map[string]string{},
		}
		// A node for a default pool must be in some pool.
		set.Made = test.Name
		set.Template.Spec.NodeSelector = map[string]string{grpcv1.PoolLabel: c.Role + "s"}
		maps.Copy(set.Template.Spec.NodeSelector, pod.Spec.NodeSelector)
		for _, container := range pod.Spec.InitContainers {
			set.ContainerFields[container.Name] = c.Field + "." + container.Name
		}
		for i, container := range pod.Spec.Containers {
			set.ContainerFields[container.Name] = fmt.Sprintf("%s.run[%d]", c.Field, i)
		}
		sets = append(sets, set)
	}
	return sets
}

func loadTestState(test *grpcv1.LoadTest) State {
	status := test.Status
	s := State{Phase: string(status.State), Hold: loadtest.Obstruction(test), Uncounted: true}
	if status.StartTime != nil {
		s.Deadline = status.StartTime.Add(time.Duration(test.Spec.TimeoutSeconds) * time.Second)
	}
	if status.StopTime != nil {
		s.Ended = status.StopTime.Time
	}
	switch status.State {
	case grpcv1.Succeeded:
		s.Outcome = Succeeded
	case grpcv1.Errored:
		s.Outcome = Failed
		s.Reason = status.Reason
		s.Message = status.Message
	case grpcv1.Running:
		s.Active = len(test.Spec.Servers) + len(test.Spec.Clients) + 1
	}
	return s
}
