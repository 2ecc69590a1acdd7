package main

import (
	"context"
	"fmt"
	"strconv"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
)

// These are the limits on requests within which Muster makes the pods of Volcano Jobs.
const (
	createsInAll    = 64
	createsPerGroup = 32
)

func groupSpec(size int) scheduling.PodGroupSpec {
	return scheduling.PodGroupSpec{
		MinMember:    int32(size),
		MinResources: &corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(int64(size), resource.DecimalSI)},
	}
}

// startOperator makes each group's pods once it is admitted. That is the Training Operator's order, and the slowest.
func startOperator(ctx context.Context, b *bed, fail func(error)) {
	requests := make(chan struct{}, createsInAll)
	createPods := func(group *scheduling.PodGroup) {
		var creates errgroup.Group
		creates.SetLimit(createsPerGroup)
		for index := range int(group.Spec.MinMember) {
			creates.Go(func() error {
				requests <- struct{}{}
				defer func() { <-requests }()
				_, err := b.client.CoreV1().
					Pods(group.Namespace).
					Create(ctx, podOf(group, index), metav1.CreateOptions{})
				return err
			})
		}
		if err := creates.Wait(); err != nil {
			fail(err)
		}
	}
	served := map[types.UID]bool{}
	observe := func(obj any) {
		group := obj.(*scheduling.PodGroup)
		pending := group.Status.Phase == "" || group.Status.Phase == scheduling.PodGroupPending
		if !pending && !served[group.UID] {
			served[group.UID] = true
			go createPods(group)
		}
	}
	groups := plan.PodGroups.Resource
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(b.api.Client(groups), groups.Plural, "", fields.Everything()),
		ObjectType:    &scheduling.PodGroup{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: observe, UpdateFunc: func(_, obj any) { observe(obj) }},
	})
	go informer.RunWithContext(ctx)
}

// podOf differs from the group's other pods as an operator's do, in a label and its hostname.
func podOf(group *scheduling.PodGroup, index int) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:   fmt.Sprint(group.Name, "-worker-", index),
			Labels: map[string]string{"job": group.Name, "replica-index": strconv.Itoa(index)},
			Annotations: map[string]string{
				scheduling.KubeGroupNameAnnotationKey: group.Name,
				volcano.TaskSpecKey:                   "worker",
			},
		},
		Spec: podSpec,
	}
	pod.Spec.SchedulerName = "volcano"
	pod.Spec.Hostname = pod.Name
	return pod
}
