package rig

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// OnBind calls handle for each pod that gets a node, until ctx ends.
func OnBind(ctx context.Context, client kubernetes.Interface, handle func(*corev1.Pod)) {
	bound := fields.OneTermNotEqualSelector("spec.nodeName", "")
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "pods", metav1.NamespaceAll, bound),
		ObjectType:    &corev1.Pod{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: func(obj any) { handle(obj.(*corev1.Pod)) }},
	})
	go informer.RunWithContext(ctx)
}
