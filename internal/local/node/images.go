package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/local/profile"
)

// imagesFD is the node's connection to ServeImages. The node does not pull by itself, because the user's
// credential helpers and terminal are outside its namespaces.
const imagesFD = 4

// ImageAnswer is the reply to a node that has asked for an image.
type ImageAnswer struct {
	Image   profile.Image
	Failure *profile.ImageError
}

type imageService struct {
	ctx  context.Context
	pull profile.PullFunc
}

// Pull has the form that net/rpc asks for.
func (s imageService) Pull(request profile.ImageRequest, answer *ImageAnswer) (err error) {
	answer.Image, err = s.pull(s.ctx, request)
	if failure, is := errors.AsType[profile.ImageError](err); is {
		answer.Failure = &failure
		return nil
	}
	return err
}

// ServeImages answers a node until it has closed the connection and all pulls have ended.
func ServeImages(ctx context.Context, node io.ReadWriteCloser, pull profile.PullFunc) {
	server := rpc.NewServer()
	// It fails only for a type without such a method.
	_ = server.RegisterName("Images", imageService{ctx: ctx, pull: pull})
	server.ServeCodec(jsonrpc.NewServerCodec(node))
}

func connectToImages() *rpc.Client {
	// Pods must not inherit the connection.
	syscall.CloseOnExec(imagesFD)
	return jsonrpc.NewClient(os.NewFile(imagesFD, "images"))
}

// pull returns a container's image. If ctx ends first, the pull goes on for the pods to come.
func (h *hostRuntime) pull(ctx context.Context, pod *corev1.Pod, container *corev1.Container) (profile.Image, error) {
	request := profile.ImageRequest{Name: container.Image, Policy: container.ImagePullPolicy}
	var missing []string
	for _, ref := range pod.Spec.ImagePullSecrets {
		if ref.Name == "" {
			continue
		}
		secret, err := h.client.CoreV1().Secrets(pod.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		// A kubelet goes on without a missing Secret too, since the image may be public.
		if apierrors.IsNotFound(err) {
			missing = append(missing, ref.Name)
			continue
		}
		if err != nil {
			return profile.Image{}, configError{error: err}
		}
		request.Secrets = append(request.Secrets, *secret)
	}
	var answer ImageAnswer
	call := h.images.Go("Images.Pull", request, &answer, nil)
	select {
	case <-call.Done:
	case <-ctx.Done():
		return profile.Image{}, configError{error: errors.New("the pod was stopped while its image was being pulled")}
	}
	switch {
	case call.Error != nil:
		return profile.Image{}, configError{error: call.Error}
	case answer.Failure != nil:
		for _, name := range missing {
			answer.Failure.Problem += fmt.Sprintf("; the Secret %q of imagePullSecrets does not exist", name)
		}
		return profile.Image{}, *answer.Failure
	default:
		return answer.Image, nil
	}
}
