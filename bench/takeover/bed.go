package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/bench/rig"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/schedule/gang"
)

const (
	// probeNamespace has the jobs whose admission is timed.
	probeNamespace = "probes"
	probeClass     = "urgent"
	// patience ends a run in which a probe is never admitted.
	patience = 5 * time.Minute
	// quiet outlasts the second for which the controller may put off a write under load.
	quiet = 3 * time.Second
)

// bed is an API server. It stands in for the scheduler and the kubelets.
type bed struct {
	cluster *cluster.Cluster
	client  kubernetes.Interface
	api     *restapi.API
	probes  int
}

func newBed(ctx context.Context, local *cluster.Cluster) (*bed, error) {
	config := rest.CopyConfig(local.Config)
	config.ContentType = runtime.ContentTypeProtobuf
	api, err := restapi.New(local.Config, "bench")
	if err != nil {
		return nil, err
	}
	b := &bed{cluster: local, client: kubernetes.NewForConfigOrDie(config), api: api}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: probeNamespace}}
	if _, err := b.client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	class := &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: probeClass}, Value: 1}
	if _, err := b.client.SchedulingV1().PriorityClasses().Create(ctx, class, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	return b, errors.Join(
		local.InstallCRDs(ctx),
		local.PrepareNamespace(ctx, metav1.NamespaceDefault),
		local.PrepareNamespace(ctx, probeNamespace),
	)
}

func (b *bed) submit(ctx context.Context, job *volcano.Job) (*volcano.Job, error) {
	created, err := b.api.Create(ctx, plan.VolcanoJobs.Ref(job), job)
	if err != nil {
		return nil, fmt.Errorf("submit %s: %w", job.Name, err)
	}
	return created.(*volcano.Job), nil
}

// admitProbe submits a job that fits, and returns it once its Gang is placed.
func (b *bed) admitProbe(ctx context.Context) (*volcano.Job, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request := b.api.Client(plan.Gangs.Resource).Get().Namespace(probeNamespace).Resource(plan.Gangs.Plural)
	gangs, err := request.Param("watch", "true").Watch(ctx)
	if err != nil {
		return nil, err
	}
	defer gangs.Stop()
	b.probes++
	job, err := b.submit(ctx, newProbe(fmt.Sprint("probe-", b.probes)))
	if err != nil {
		return nil, err
	}
	for event := range gangs.ResultChan() {
		g, isGang := event.Object.(*v1alpha1.Gang)
		if isGang && metav1.IsControlledBy(g, job) && g.Status.PlacedAt != nil {
			return job, nil
		}
	}
	return nil, errors.Join(fmt.Errorf("the watch of Gangs ended before %s was admitted", job.Name), context.Cause(ctx))
}

// runPodsOf binds each pod of a job once it is ungated, and reports it running.
func (b *bed) runPodsOf(ctx context.Context, job *volcano.Job) error {
	task := job.Spec.Tasks[0]
	pods := b.client.CoreV1().Pods(job.Namespace)
	for i := range task.Replicas {
		var pod *corev1.Pod
		ungated := func(ctx context.Context) (_ bool, err error) {
			pod, err = pods.Get(ctx, fmt.Sprint(job.Name, "-", task.Name, "-", i), metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				return false, nil
			}
			return err == nil && len(pod.Spec.SchedulingGates) == 0, err
		}
		if err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, ungated); err != nil {
			return err
		}
		binding := &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name},
			Target:     corev1.ObjectReference{Name: gang.NodeOf(pod)},
		}
		if err := pods.Bind(ctx, binding, metav1.CreateOptions{}); err != nil {
			return err
		}
		if err := b.reportRunning(ctx, pod); err != nil {
			return err
		}
	}
	return nil
}

func (b *bed) reportRunning(ctx context.Context, pod *corev1.Pod) error {
	pod.ResourceVersion = ""
	pod.Status = runningStatus(pod)
	_, err := b.client.CoreV1().
		Pods(pod.Namespace).
		UpdateStatus(ctx, pod, metav1.UpdateOptions{FieldManager: "kubelet"})
	return err
}

func (b *bed) writesOnceQuiet(ctx context.Context) (rig.Writes, error) {
	return rig.WritesOnceQuiet(ctx, b.client, quiet, func(writes rig.Writes) (total int) {
		for key, count := range writes {
			if !strings.HasSuffix(key, " leases") {
				total += count
			}
		}
		return total
	})
}
