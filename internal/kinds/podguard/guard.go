package podguard

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/tracking"
)

// readinessGate keeps a new guard out of the budget until Muster has seen its node schedulable.
const readinessGate corev1.PodConditionType = "muster.dev/counted"

const (
	hashAnnotation = "muster.dev/spec-hash"
	defaultImage   = "registry.k8s.io/pause:3.10"

	longestName   = 253
	longestPrefix = longestName - 17
)

func gateOpen(guard *corev1.Pod) bool {
	return tracking.Condition(guard, readinessGate).Status == corev1.ConditionTrue
}

func shorten(name string) string {
	if len(name) <= longestName {
		return name
	}
	return fmt.Sprintf("%s-%.8x", strings.TrimRight(name[:longestPrefix], "."), sha256.Sum256([]byte(name)))
}

func guardName(g *v1alpha1.PodGuard, node string) string { return shorten(g.Name + "-guard-" + node) }

// newGuard returns the guard for a node. It returns nil if the probe needs the operand's address, and there is none.
func newGuard(g *v1alpha1.PodGuard, node *corev1.Node, operand *corev1.Pod) *corev1.Pod {
	host := "127.0.0.1"
	if g.Spec.Probe.Target != v1alpha1.Loopback {
		if operand == nil || operand.Status.PodIP == "" {
			return nil
		}
		host = operand.Status.PodIP
	}
	spec := guardSpec(g, node, host)
	// A pod spec always encodes.
	encoded, _ := json.Marshal(spec)
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       g.Namespace,
			Name:            guardName(g, node.Name),
			Labels:          map[string]string{Label: string(g.UID)},
			Annotations:     map[string]string{hashAnnotation: fmt.Sprintf("%.8x", sha256.Sum256(encoded))},
			OwnerReferences: []metav1.OwnerReference{owner.Reference(g)},
		},
		Spec: spec,
	}
}

// guardSpec is hashed to find outdated guards, so any change to its result replaces every guard in a cluster.
func guardSpec(g *v1alpha1.PodGuard, node *corev1.Node, host string) corev1.PodSpec {
	requests := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("10m"),
		corev1.ResourceMemory: resource.MustParse("5Mi"),
	}
	container := corev1.Container{
		Name:            "guard",
		Image:           cmp.Or(g.Spec.Image, defaultImage),
		ImagePullPolicy: corev1.PullIfNotPresent,
		Resources:       ptr.Deref(g.Spec.Resources, corev1.ResourceRequirements{Requests: requests}),
		ReadinessProbe:  newProbe(g.Spec.Probe, host),
	}
	return corev1.PodSpec{
		// With its node named, a guard starts even while the scheduler is down.
		NodeName:          node.Name,
		Tolerations:       []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		Hostname:          fmt.Sprintf("guard-%x-end", sha1.Sum([]byte(g.Namespace+"-"+node.Name))),
		PriorityClassName: cmp.Or(g.Spec.PriorityClassName, "system-cluster-critical"),
		ReadinessGates:    []corev1.PodReadinessGate{{ConditionType: readinessGate}},
		Containers:        []corev1.Container{container},

		AutomountServiceAccountToken:  new(false),
		EnableServiceLinks:            new(false),
		TerminationGracePeriodSeconds: new(int64(3)),
	}
}

func newProbe(p v1alpha1.GuardProbe, host string) *corev1.Probe {
	probe := &corev1.Probe{
		PeriodSeconds:    cmp.Or(p.PeriodSeconds, 5),
		TimeoutSeconds:   cmp.Or(p.TimeoutSeconds, 5),
		FailureThreshold: cmp.Or(p.FailureThreshold, 3),
		SuccessThreshold: cmp.Or(p.SuccessThreshold, 1),
	}
	if get := p.HTTPGet; get != nil {
		probe.HTTPGet = &corev1.HTTPGetAction{
			Host:   host,
			Port:   intstr.FromInt32(get.Port),
			Path:   get.Path,
			Scheme: get.Scheme,
		}
	} else {
		probe.TCPSocket = &corev1.TCPSocketAction{
			Host: host,
			Port: intstr.FromInt32(ptr.Deref(p.TCPSocket, v1alpha1.TCPProbe{}).Port),
		}
	}
	return probe
}
