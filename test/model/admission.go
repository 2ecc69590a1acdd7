package model

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
)

func (s *Server) admitToNamespace(ref plan.Ref) error {
	if ref.Namespace == "" {
		return nil
	}
	namespace := plan.Ref{Resource: plan.Namespaces.Resource, Key: plan.Key{Name: ref.Namespace}}
	switch found := s.find(namespace); {
	case found == nil:
		return notFound(namespace)
	case found.GetDeletionTimestamp() != nil:
		cause := errors.New("the namespace is being terminated")
		err := apierrors.NewForbidden(ref.Resource.GroupResource(), ref.Name, cause)
		err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}
		return err
	default:
		return nil
	}
}

// chargeQuota goes by each quota's status, as the real admission does. Only a quota's controller gives room back.
func (s *Server) chargeQuota(obj plan.Object) error {
	charged, err := s.quotasAfter(obj)
	for _, quota := range charged {
		client{Server: s, manager: "kube-apiserver"}.store(plan.Quotas.Resource, quota)
	}
	return err
}

// quotasAfter returns the quotas as they would be with the object.
func (s *Server) quotasAfter(obj plan.Object) ([]*corev1.ResourceQuota, error) {
	if _, isPod := obj.(*corev1.Pod); !isPod {
		return nil, nil
	}
	var charged []*corev1.ResourceQuota
	for _, quota := range list(s, plan.Quotas, obj.GetNamespace()) {
		hard, limited := quota.Status.Hard[corev1.ResourcePods]
		if !limited {
			continue
		}
		used, known := quota.Status.Used[corev1.ResourcePods]
		if !known || used.Value() >= hard.Value() {
			cause := fmt.Errorf("exceeded quota: %s", quota.Name)
			return nil, apierrors.NewForbidden(plan.Pods.GroupResource(), obj.GetName(), cause)
		}
		quota = clone(quota)
		quota.Status.Used[corev1.ResourcePods] = *resource.NewQuantity(used.Value()+1, resource.DecimalSI)
		charged = append(charged, quota)
	}
	return charged, nil
}
