package node

import (
	"context"
	"os"
	"path/filepath"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubernetes/pkg/kubelet/token"
	volumeutil "k8s.io/kubernetes/pkg/volume/util"
)

const (
	rootCAName = "kube-root-ca.crt"
	// A token lasts at least ten minutes, and is renewed in the last fifth of its life.
	renewalCheck = time.Minute
)

// apiAccess has what pods need to call the API server as their service accounts.
type apiAccess struct {
	tokens *token.Manager
	// rootCA stands in for the ConfigMap of each namespace, so that a first pod need not wait for that to be written.
	rootCA *corev1.ConfigMap
}

func newAPIAccess(client kubernetes.Interface, certFile string) (apiAccess, error) {
	certificate, err := os.ReadFile(certFile)
	rootCA := &corev1.ConfigMap{Data: map[string]string{corev1.ServiceAccountRootCAKey: string(certificate)}}
	return apiAccess{tokens: token.NewManager(client), rootCA: rootCA}, err
}

// tokenFiles has a token that is bound to the pod, and so ends with it.
func (a apiAccess) tokenFiles(
	pod *corev1.Pod,
	source *corev1.ServiceAccountTokenProjection,
	mode int32,
) (files, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: source.ExpirationSeconds,
		BoundObjectRef: &authenticationv1.BoundObjectReference{
			APIVersion: "v1",
			Kind:       "Pod",
			Name:       pod.Name,
			UID:        pod.UID,
		},
	}}
	if source.Audience != "" {
		request.Spec.Audiences = []string{source.Audience}
	}
	issued, err := a.tokens.GetServiceAccountToken(pod.Namespace, pod.Spec.ServiceAccountName, request)
	if err != nil {
		return nil, err
	}
	file := volumeutil.FileProjection{Data: []byte(issued.Status.Token), Mode: mode}
	return files{filepath.Clean(source.Path): file}, nil
}

// renewTokens replaces the tokens of running pods before they expire, until ctx ends.
func (a *agent) renewTokens(ctx context.Context) {
	_ = wait.PollUntilContextCancel(ctx, renewalCheck, false, func(context.Context) (done bool, err error) {
		for _, worker := range a.allWorkers() {
			worker.refresh()
		}
		return false, nil
	})
}
