package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	schedulerutil "k8s.io/kubernetes/pkg/scheduler/util"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/schedule/devices"
)

// Shape is a pod, prepared for fitting. It never changes, so decisions can share it.
//
// A pod without a UID stands for any number of like pods, each with ephemeral volumes of its own.
type Shape struct {
	Pod *corev1.Pod
	// Needs is the room that the pod takes. For a seat it can be more than the pod requests.
	Needs Amounts
	// Deferred is set for a pod that is made only after others of its gang have started.
	Deferred bool

	// charged is Needs as a list. amounts leaves out the devices that the pod may not take of its node.
	charged, amounts []amount
	// asRequested is set if Needs is what the pod's containers request.
	asRequested bool
	// wants and seatSize are nil unless a Tally has set them.
	wants    *devices.Wants
	seatSize Amounts

	info  *framework.PodInfo
	ports []corev1.ContainerPort
	// groups is nil unless the pod must keep to some node groups.
	groups *NodeGroups
	floats bool
	// equivalenceKey is equal for pods that the same nodes are eligible for.
	equivalenceKey string
}

// NewShape prepares a pod that takes so much room.
func NewShape(pod *corev1.Pod, needs Amounts) *Shape {
	// The API server has validated the pod, so its terms parse.
	info, _ := framework.NewPodInfo(pod)
	s := &Shape{Pod: pod, Needs: needs, amounts: needs.flat(), info: info, ports: schedulerutil.GetHostPorts(pod)}
	s.charged = s.amounts
	if pod.Spec.NodeName == "" {
		s.equivalenceKey = equivalenceKey(pod)
	}
	return s
}

// ShapeOf prepares a pod that takes what it requests.
func ShapeOf(pod *corev1.Pod) *Shape {
	s := NewShape(pod, NeedsOf(pod))
	s.asRequested = true
	return s
}

func equivalenceKey(pod *corev1.Pod) string {
	read := corev1.PodSpec{NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations}
	if pod.Spec.Affinity != nil {
		read.Affinity = &corev1.Affinity{NodeAffinity: pod.Spec.Affinity.NodeAffinity}
	}
	// A pod spec always encodes, and sorts its maps as it does.
	key, _ := read.Marshal()
	return string(key)
}

func (s *Shape) hasAffinity() bool { return len(s.info.RequiredAffinityTerms) > 0 }

func (s *Shape) hasAntiAffinity() bool { return len(s.info.RequiredAntiAffinityTerms) > 0 }

func (s *Shape) hasHostPorts() bool { return len(s.ports) > 0 }

func (s *Shape) hasVolumes() bool { return len(s.Pod.Spec.Volumes) > 0 }

func (s *Shape) hasSpread() bool {
	return slices.ContainsFunc(s.Pod.Spec.TopologySpreadConstraints, isHard)
}

// dependsOnOrder reports whether a node that refuses the pod may take it once more pods are placed.
func (s *Shape) dependsOnOrder() bool { return s.hasAffinity() || s.hasSpread() }

func isHard(c corev1.TopologySpreadConstraint) bool {
	return c.WhenUnsatisfiable == corev1.DoNotSchedule
}

// Priority is that of the pod.
func (s *Shape) Priority() int32 { return ptr.Deref(s.Pod.Spec.Priority, 0) }

// AddTo adds the needs of so many pods to a total.
func (s *Shape) AddTo(total Amounts, pods int) {
	for _, a := range s.charged {
		total[a.name] += a.value * int64(pods)
	}
}
