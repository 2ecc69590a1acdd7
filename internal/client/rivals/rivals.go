// Package rivals finds other projects' programs that act on the same objects as Muster would.
package rivals

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/kind"
)

// Rival is a program on a cluster.
type Rival struct {
	*Program
	// Object is the TYPE/NAME of its workload, or else of its Lease.
	Object, Namespace string
	// Pod is nil if only a Lease shows the program.
	Pod *corev1.PodSpec
	// Running is false for a workload that is scaled to 0.
	Running bool
}

func (r Rival) String() string { return fmt.Sprintf("%s (%s in %s)", r.Title, r.Object, r.Namespace) }

// Clash says what is wrong if the rival runs beside a Muster with this choice of kinds, or returns "".
func (r Rival) Clash(choice kinds.Choice) string {
	shared := slices.DeleteFunc(r.Kinds(), func(d *kind.Definition) bool { return !choice.Runs(d) })
	if !r.Running || len(shared) == 0 {
		return ""
	}
	const format = "%s is still running, so both it and Muster act on %s; stop it, or leave %s out of --kinds"
	return fmt.Sprintf(format, r, shared.Titles(), shared.Names())
}

// Warnings has a clause for each clash, and one if there may be more.
func Warnings(ctx context.Context, client kubernetes.Interface, choice kinds.Choice) (warnings []string) {
	contested := func(p *Program) bool { return slices.ContainsFunc(p.Kinds(), choice.Runs) }
	if !slices.ContainsFunc(programs, contested) {
		return nil
	}
	found, err := Find(ctx, client)
	for _, rival := range found {
		if clash := rival.Clash(choice); clash != "" {
			warnings = append(warnings, clash)
		}
	}
	if err != nil {
		warnings = append(warnings, err.Error())
	}
	return warnings
}

// Find looks in all namespaces. With an error, it still returns what the other lists have shown.
func Find(ctx context.Context, client kubernetes.Interface) ([]Rival, error) {
	s := &search{client: client}
	// Leases come last, since one only counts for a program that no workload shows to be running.
	if err := cmp.Or(s.deployments(ctx), s.statefulSets(ctx), s.leases(ctx)); err != nil {
		return s.found, fmt.Errorf("cannot tell whether Volcano's or gRPC's controller is running: %w", err)
	}
	return s.found, nil
}

type search struct {
	client kubernetes.Interface
	found  []Rival
}

func (s *search) deployments(ctx context.Context) error {
	list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return s.client.AppsV1().Deployments(metav1.NamespaceAll).List(ctx, options)
	}
	return pager.New(list).EachListItem(ctx, metav1.ListOptions{}, func(obj runtime.Object) error {
		d := obj.(*appsv1.Deployment)
		pods := ptr.Deref(d.Spec.Replicas, 1) + d.Status.Replicas + ptr.Deref(d.Status.TerminatingReplicas, 0)
		s.inspect("deployment/"+d.Name, d.Namespace, &d.Spec.Template, pods > 0)
		return nil
	})
}

// statefulSets are how Volcano runs several schedulers.
func (s *search) statefulSets(ctx context.Context) error {
	list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return s.client.AppsV1().StatefulSets(metav1.NamespaceAll).List(ctx, options)
	}
	return pager.New(list).EachListItem(ctx, metav1.ListOptions{}, func(obj runtime.Object) error {
		set := obj.(*appsv1.StatefulSet)
		pods := ptr.Deref(set.Spec.Replicas, 1) + set.Status.Replicas
		s.inspect("statefulset/"+set.Name, set.Namespace, &set.Spec.Template, pods > 0)
		return nil
	})
}

func (s *search) inspect(object, namespace string, pod *corev1.PodTemplateSpec, running bool) {
	for _, program := range programs {
		if program.isIn(namespace, pod) {
			rival := Rival{Program: program, Object: object, Namespace: namespace, Pod: &pod.Spec, Running: running}
			s.found = append(s.found, rival)
		}
	}
}

// leases find a program that runs under another name, or outside the cluster as a managed add-on does.
func (s *search) leases(ctx context.Context) error {
	for _, program := range programs {
		if slices.ContainsFunc(s.found, func(r Rival) bool { return r.Program == program && r.Running }) {
			continue
		}
		named := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", program.lease).String()}
		list, err := s.client.CoordinationV1().Leases(metav1.NamespaceAll).List(ctx, named)
		if err != nil {
			return err
		}
		for _, lease := range list.Items {
			if held(lease.Spec) {
				object := "lease/" + lease.Name
				rival := Rival{Program: program, Object: object, Namespace: lease.Namespace, Running: true}
				s.found = append(s.found, rival)
			}
		}
	}
	return nil
}

// held allows twice the lease's duration, for this machine's clock.
func held(lease coordinationv1.LeaseSpec) bool {
	silence := time.Since(ptr.Deref(lease.RenewTime, metav1.MicroTime{}).Time)
	duration := time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0)) * time.Second
	return ptr.Deref(lease.HolderIdentity, "") != "" && silence <= 2*duration
}
