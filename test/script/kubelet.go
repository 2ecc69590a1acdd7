package script

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
)

var errEnded = errors.New("the pod has ended")

func (s *Stage) now() metav1.Time { return metav1.NewTime(s.Now()).Rfc3339Copy() }

// report has the kubelet change a pod that has not ended.
func (s *Stage) report(ctx context.Context, name string, change func(*corev1.Pod)) (*corev1.Pod, error) {
	pod, err := s.findPod(name)
	if err != nil {
		return nil, err
	}
	if Ended(pod) {
		return nil, errEnded
	}
	if pod.Spec.NodeName == "" && (pod.Annotations["muster.dev/seat"] != "" || len(pod.Spec.SchedulingGates) > 0) {
		return nil, errors.New("the pod has no node")
	}
	pod.Status.ObservedGeneration = pod.Generation
	change(pod)
	return pod, s.writeStatus(ctx, pod)
}

func (s *Stage) writeStatus(ctx context.Context, pod *corev1.Pod) error {
	reply, err := s.API.Update(ctx, plan.Pods.Ref(pod), engine.Status, pod)
	return s.absorb(plan.Pods.Resource, reply, err)
}

func (s *Stage) setState(pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) {
	if len(pod.Status.ContainerStatuses) == 0 {
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: pod.Spec.Containers[0].Name}}
	}
	pod.Status.Phase = phase
	pod.Status.ContainerStatuses[0].State = state
	s.setReady(pod, state.Running != nil)
}

func (s *Stage) setReady(pod *corev1.Pod, ready bool) {
	condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: s.now()}
	pod.Status.ContainerStatuses[0].Ready = ready
	if ready {
		condition.Status = corev1.ConditionTrue
	}
	if _, old := podutil.GetPodCondition(&pod.Status, corev1.PodReady); old == nil || old.Status != condition.Status {
		others := slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady
		})
		pod.Status.Conditions = slices.Concat(others, []corev1.PodCondition{condition})
	}
}

func (s *Stage) run(pod *corev1.Pod) {
	running := &corev1.ContainerStateRunning{StartedAt: s.now()}
	s.setState(pod, corev1.PodRunning, corev1.ContainerState{Running: running})
}

// start is "start pod [unready]".
func (s *Stage) start(ctx context.Context, line Line) error {
	_, err := s.report(ctx, line.Word(0), func(pod *corev1.Pod) {
		if owner := metav1.GetControllerOfNoCopy(pod); plan.LoadTests.Owns(owner) {
			pod.Status.PodIP = "10.0.0." + strings.TrimPrefix(pod.Spec.NodeName, "n")
		}
		s.run(pod)
		s.setReady(pod, line.Word(1) != "unready")
	})
	return err
}

// restart is "restart pod": its container has failed and runs again.
func (s *Stage) restart(ctx context.Context, line Line) error {
	_, err := s.report(ctx, line.Word(0), func(pod *corev1.Pod) {
		s.run(pod)
		pod.Status.ContainerStatuses[0].RestartCount++
	})
	return err
}

// end is "succeed pod" and "fail pod [exit code]". With a last word "unaware", the pod
// ended before its kubelet heard that it was deleted.
func (s *Stage) end(ctx context.Context, line Line) error {
	phase := corev1.PodSucceeded
	code := 0
	if line.Command == "fail" {
		phase = corev1.PodFailed
		code = line.Number(1, 1)
	}
	pod, err := s.report(ctx, line.Word(0), func(pod *corev1.Pod) {
		exit := &corev1.ContainerStateTerminated{ExitCode: int32(code), FinishedAt: s.now()}
		s.setState(pod, phase, corev1.ContainerState{Terminated: exit})
		if pod.DeletionTimestamp != nil && slices.Contains(line.Words, "unaware") {
			pod.Status.ObservedGeneration--
		}
	})
	if err == nil && pod.DeletionTimestamp != nil {
		options := metav1.NewDeleteOptions(0)
		options.Preconditions = metav1.NewUIDPreconditions(string(pod.UID))
		// The pod may be gone already, and either way the report has been made.
		_, _ = s.API.Delete(ctx, plan.Pods.Ref(pod), *options)
	}
	return err
}

// flip is "flip pod": a pod that has succeeded turns Failed, as kubelets have been seen to report.
func (s *Stage) flip(ctx context.Context, line Line) error {
	pod, err := s.findPod(line.Word(0))
	if err != nil {
		return err
	}
	if pod.Status.Phase != corev1.PodSucceeded {
		return errors.New("the pod has not succeeded")
	}
	pod.Status.Phase = corev1.PodFailed
	return s.writeStatus(ctx, pod)
}
