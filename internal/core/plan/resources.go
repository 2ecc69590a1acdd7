package plan

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"
	topology "volcano.sh/apis/pkg/apis/topology/v1alpha1"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/api/v1alpha1"
)

// MadeLabel is on the objects that Muster makes for a job, of resources too large to watch whole.
const MadeLabel = "muster.dev/made-for-job"

var core = corev1.SchemeGroupVersion.WithKind

// The resources of Kubernetes.
var (
	Pods    = Declare[corev1.Pod](core("Pod"), "pods").trimmed(trimPod).dormantIf(PodEnded)
	Jobs    = Declare[batchv1.Job](batchv1.SchemeGroupVersion.WithKind("Job"), "jobs")
	Quotas  = Declare[corev1.ResourceQuota](core("ResourceQuota"), "resourcequotas")
	Claims  = Declare[corev1.PersistentVolumeClaim](core("PersistentVolumeClaim"), "persistentvolumeclaims")
	Budgets = Declare[policyv1.PodDisruptionBudget](
		policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget"),
		"poddisruptionbudgets",
	)

	Nodes           = Declare[corev1.Node](core("Node"), "nodes").clusterScoped().trimmed(trimNode)
	Namespaces      = Declare[corev1.Namespace](core("Namespace"), "namespaces").clusterScoped()
	Volumes         = Declare[corev1.PersistentVolume](core("PersistentVolume"), "persistentvolumes").clusterScoped()
	PriorityClasses = Declare[schedulingv1.PriorityClass](
		schedulingv1.SchemeGroupVersion.WithKind("PriorityClass"),
		"priorityclasses",
	).clusterScoped()

	Services        = Declare[corev1.Service](core("Service"), "services").onlyMade()
	ConfigMaps      = Declare[corev1.ConfigMap](core("ConfigMap"), "configmaps").onlyMade()
	NetworkPolicies = Declare[networkingv1.NetworkPolicy](
		networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy"),
		"networkpolicies",
	).onlyMade()
	// Secrets are never read.
	Secrets = Declare[corev1.Secret](core("Secret"), "secrets")
)

var apps = appsv1.SchemeGroupVersion.WithKind

// Of these controllers of pods, only the metadata is read.
var (
	ReplicaSets = Declare[appsv1.ReplicaSet](apps("ReplicaSet"), "replicasets").
			trimmed(func(r *appsv1.ReplicaSet) { *r = appsv1.ReplicaSet{ObjectMeta: trimMetadata(r.ObjectMeta)} })
	StatefulSets = Declare[appsv1.StatefulSet](apps("StatefulSet"), "statefulsets").
			trimmed(func(s *appsv1.StatefulSet) { *s = appsv1.StatefulSet{ObjectMeta: trimMetadata(s.ObjectMeta)} })
	DaemonSets = Declare[appsv1.DaemonSet](apps("DaemonSet"), "daemonsets").
			trimmed(func(d *appsv1.DaemonSet) { *d = appsv1.DaemonSet{ObjectMeta: trimMetadata(d.ObjectMeta)} })
)

// The resources that CRDs define.
var (
	Gangs     = Declare[v1alpha1.Gang](v1alpha1.GroupVersion.WithKind("Gang"), "gangs").Custom(v1alpha1.AddToScheme)
	PodGuards = Declare[v1alpha1.PodGuard](v1alpha1.GroupVersion.WithKind("PodGuard"), "podguards").
			Custom(v1alpha1.AddToScheme)
	VolcanoJobs = Declare[volcano.Job](volcano.SchemeGroupVersion.WithKind("Job"), "jobs").Custom(volcano.AddToScheme)
	LoadTests   = Declare[grpcv1.LoadTest](grpcv1.GroupVersion.WithKind("LoadTest"), "loadtests").
			Custom(grpcv1.AddToScheme)
	Commands = Declare[bus.Command](bus.SchemeGroupVersion.WithKind("Command"), "commands").Custom(bus.AddToScheme)
	Queues   = Declare[scheduling.Queue](scheduling.SchemeGroupVersion.WithKind("Queue"), "queues").
			Custom(scheduling.AddToScheme).clusterScoped()
	PodGroups = Declare[scheduling.PodGroup](scheduling.SchemeGroupVersion.WithKind("PodGroup"), "podgroups").
			Custom(scheduling.AddToScheme)
	HyperNodes = Declare[topology.HyperNode](topology.SchemeGroupVersion.WithKind("HyperNode"), "hypernodes").
			Custom(topology.AddToScheme).clusterScoped()
)

func (t Typed[T]) clusterScoped() Typed[T] {
	t.ClusterScoped = true
	return t
}

func (t Typed[T]) trimmed(trim func(T)) Typed[T] {
	t.Trim = func(obj Object) { trim(obj.(T)) }
	return t
}

func (t Typed[T]) dormantIf(dormant func(T) bool) Typed[T] {
	t.Dormant = func(obj Object) bool { return dormant(obj.(T)) }
	return t
}

func (t Typed[T]) onlyMade() Typed[T] {
	t.LabelSelector = MadeLabel
	return t
}
