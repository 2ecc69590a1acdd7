package node

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"
)

// report keeps the pod's status current until the pod is gone. Changes that come while
// it writes are folded into the next write.
func (w *podWorker) report(ctx context.Context, client kubernetes.Interface) {
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.gone:
			return
		case <-w.changed:
		case <-retry:
		}
		retry = nil
		err := w.publish(ctx, client)
		// After a conflict or NotFound, the watch brings what we missed and wakes us.
		if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			klog.ErrorS(err, "Reporting a pod failed", "pod", klog.KObj(w.current()))
			retry = time.After(retryDelay)
		}
	}
}

func (w *podWorker) publish(ctx context.Context, client kubernetes.Interface) error {
	w.mu.Lock()
	pod := *w.pod
	status := w.state.status(w.pod)
	w.mu.Unlock()
	pods := client.CoreV1().Pods(pod.Namespace)
	switch {
	case podutil.IsPodTerminal(&pod):
		w.terminate(0)
		if ptr.Deref(pod.DeletionGracePeriodSeconds, 0) == 0 {
			return nil
		}
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)),
			Preconditions:      metav1.NewUIDPreconditions(string(pod.UID)),
		})
	case equality.Semantic.DeepEqual(status, pod.Status):
		return nil
	default:
		pod.Status = status
		pod.ManagedFields = nil
		_, err := pods.UpdateStatus(ctx, &pod, metav1.UpdateOptions{})
		return err
	}
}
