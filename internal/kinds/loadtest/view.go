package loadtest

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/topology"
)

// testView is how the commands show a LoadTest. It finds no Problems: a fault in a test is a result, which the
// test's status reports while the other tests of a run go on.
type testView struct{ workload.Basic }

func (testView) Queue(test plan.Object) string { return QueueOf(test.(*grpcv1.LoadTest)) }

func (testView) Ticket(test plan.Object) gang.Ticket {
	ticket, _ := tracking.ReadLedger[gang.Ticket](test)
	return ticket
}

func (v testView) RetryAt(test plan.Object, _ time.Time) time.Time {
	return time.Unix(v.Ticket(test).Until, 0)
}

func (testView) Suspend(plan.Object, bool) (workload.Request, error) {
	return workload.Request{}, errors.New("a LoadTest cannot pause; delete it, and submit it again")
}

// Scenario spells the name as gRPC's own runner does.
func (testView) Scenario(annotations map[string]string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '_' || r == '-' || unicode.IsSpace(r):
			return '-'
		case unicode.IsLetter(r) || unicode.IsNumber(r):
			return unicode.ToLower(r)
		default:
			return -1
		}
	}, annotations["scenario"])
}

func (testView) PodSets(obj plan.Object) (sets []workload.PodSet) {
	test := obj.(*grpcv1.LoadTest).DeepCopy()
	test.Name = workload.NameOrSample(test)
	for _, component := range Components(test, WithoutImages) {
		pod := component.Pod()
		set := workload.PodSet{
			Field:           component.Field + ".",
			Count:           1,
			Template:        corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec},
			ContainerFields: map[string]string{},
			Made:            test.Name,
		}
		// Admission names an annotation that makes no sense.
		set.Topology, _ = topology.FromAnnotations(wholeTest, test.Annotations)
		// A node that --fit adds for a component without a pool must still be in some pool.
		set.Template.Spec.NodeSelector = map[string]string{grpcv1.PoolLabel: component.Role + "s"}
		maps.Copy(set.Template.Spec.NodeSelector, pod.Spec.NodeSelector)
		for _, container := range pod.Spec.InitContainers {
			set.ContainerFields[container.Name] = component.Field + "." + container.Name
		}
		for i, container := range pod.Spec.Containers {
			set.ContainerFields[container.Name] = fmt.Sprintf("%s.run[%d]", component.Field, i)
		}
		sets = append(sets, set)
	}
	return sets
}

func (testView) State(obj plan.Object) workload.State {
	test := obj.(*grpcv1.LoadTest)
	status := test.Status
	state := workload.State{
		Phase:     string(status.State),
		Blocker:   BlockerOf(test),
		Uncounted: true,
	}
	if status.StartTime != nil {
		state.Started = status.StartTime.Time
		state.Deadline = status.StartTime.Add(time.Duration(test.Spec.TimeoutSeconds) * time.Second)
	}
	if status.StopTime != nil {
		state.Ended = status.StopTime.Time
	}
	switch status.State {
	case grpcv1.Succeeded:
		state.Outcome = workload.Succeeded
	case grpcv1.Errored:
		state.Outcome = workload.Failed
		state.Reason = status.Reason
		state.Message = status.Message
	case grpcv1.Running:
		const driver = 1
		state.Active = len(test.Spec.Servers) + len(test.Spec.Clients) + driver
	}
	if !state.Finished() {
		showUnfinished(&state, test)
	}
	return state
}

func showUnfinished(state *workload.State, test *grpcv1.LoadTest) {
	l, _ := tracking.ReadLedger[ledger](test)
	if v := l.Verdict; v != nil {
		state.Transition = workload.Failing
		if v.State == grpcv1.Succeeded {
			state.Transition = workload.Completing
		}
		state.Reason = v.Reason
		state.Message = v.Message
	} else if !state.Blocked() {
		state.Passing = shownBlocker(test)
	}
}
