package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/bench/rig"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/local/node"
)

const (
	nodes    = 500
	inFlight = 32
)

// form is what is submitted for a gang.
type form int

const (
	barePods form = iota
	volcanoJobs
	podGroups
)

// bed is an API server and a scheduler. Its nodes have no kubelet, so pods stay as they are once bound.
type bed struct {
	form   form
	api    *restapi.API
	client kubernetes.Interface
	// bound gets a value for each pod that is bound.
	bound     chan struct{}
	submitted int
}

func newBed(ctx context.Context, local *cluster.Cluster, form form) (b *bed, err error) {
	config := rest.CopyConfig(local.Config)
	config.ContentType = runtime.ContentTypeProtobuf
	b = &bed{form: form, client: kubernetes.NewForConfigOrDie(config), bound: make(chan struct{}, 1<<16)}
	b.api, err = restapi.New(local.Config, "bench")
	if err != nil {
		return nil, err
	}
	shapes := node.Shapes(1, nodes, corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("16")}, nil)
	err = errors.Join(
		local.InstallCRDs(ctx),
		node.Register(ctx, b.client, shapes),
		local.PrepareNamespace(ctx, metav1.NamespaceDefault),
		local.StartScheduler(),
	)
	if err != nil {
		return nil, err
	}
	if form != barePods {
		// Every pod's create passes this policy where Muster is installed, so the two forms of gang both pay for it.
		if err := local.GateVolcanoPods(ctx, true); err != nil {
			return nil, err
		}
	}
	if form == podGroups {
		startOperator(ctx, b, local.Fail)
	}
	rig.OnBind(ctx, b.client, func(*corev1.Pod) { b.bound <- struct{}{} })
	return b, nil
}

var podSpec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{
	{
		Name:  "main",
		Image: "busybox",
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")},
		},
	},
}}

func (b *bed) objects(s shape) (r *plan.Resource, objects []plan.Object) {
	next := func() metav1.ObjectMeta {
		b.submitted++
		return metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: fmt.Sprint("work-", b.submitted)}
	}
	switch b.form {
	case barePods:
		for range s.gangs * s.size {
			objects = append(objects, &corev1.Pod{ObjectMeta: next(), Spec: podSpec})
		}
		return plan.Pods.Resource, objects
	case podGroups:
		for range s.gangs {
			objects = append(objects, &scheduling.PodGroup{ObjectMeta: next(), Spec: groupSpec(s.size)})
		}
		return plan.PodGroups.Resource, objects
	}
	for range s.gangs {
		tasks := []volcano.TaskSpec{
			{Name: "worker", Replicas: int32(s.size), Template: corev1.PodTemplateSpec{Spec: podSpec}},
		}
		objects = append(objects, &volcano.Job{ObjectMeta: next(), Spec: volcano.JobSpec{Tasks: tasks}})
	}
	return plan.VolcanoJobs.Resource, objects
}

func (b *bed) time(ctx context.Context, s shape) (time.Duration, error) {
	if err := b.awaitQuiet(ctx); err != nil {
		return 0, err
	}
	r, objects := b.objects(s)
	start := time.Now()
	var group errgroup.Group
	group.SetLimit(inFlight)
	for _, obj := range objects {
		group.Go(func() error {
			_, err := b.api.Create(ctx, r.Ref(obj), obj)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	for range s.gangs * s.size {
		select {
		case <-b.bound:
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
	return time.Since(start), nil
}

// awaitQuiet keeps the writes that trail one shape out of the next one's time.
func (b *bed) awaitQuiet(ctx context.Context) error {
	last := ""
	return wait.PollUntilContextCancel(ctx, 300*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		list, err := b.client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{Limit: 1})
		if err != nil {
			return false, err
		}
		quiet := list.ResourceVersion == last
		last = list.ResourceVersion
		return quiet, nil
	})
}

func (b *bed) medianTime(ctx context.Context, s shape) (time.Duration, error) {
	var times []time.Duration
	for range s.repeats {
		took, err := b.time(ctx, s)
		if err != nil {
			return 0, err
		}
		times = append(times, took)
	}
	return rig.Median(times), nil
}
