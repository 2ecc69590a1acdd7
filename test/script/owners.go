package script

import (
	appsv1 "k8s.io/api/apps/v1"

	"muster.dev/muster/internal/core/plan"
)

// The owners of pods that get implicit groups.
var (
	ReplicaSets  = plan.Declare[appsv1.ReplicaSet](appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), "replicasets")
	StatefulSets = plan.Declare[appsv1.StatefulSet](appsv1.SchemeGroupVersion.WithKind("StatefulSet"), "statefulsets")
	DaemonSets   = plan.Declare[appsv1.DaemonSet](appsv1.SchemeGroupVersion.WithKind("DaemonSet"), "daemonsets")
)
