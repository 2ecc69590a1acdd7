package profile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/securitycontext"
	"k8s.io/utils/ptr"
)

// NoImage is the image name of a container that runs this machine's programs, even when the others get images.
const NoImage = "none"

// Image is a root file system and the defaults for a container on it.
type Image struct {
	// ID is the repository and the digest, as a container's status shows them.
	ID string
	// Layers are the unpacked folders, from the lowest up. There are none if the root is this machine's.
	Layers []string `json:",omitempty"`

	Entrypoint, Cmd []string
	// Env has entries of the form NAME=VALUE.
	Env                          []string
	WorkingDir, User, StopSignal string
	// Volumes stay writable when the rest of the root is not.
	Volumes []string
}

// Command returns what a container runs, by a kubelet's rules. expand is applied to what the manifest gives.
func (i Image) Command(container *corev1.Container, expand func(string) string) []string {
	var argv []string
	if len(container.Command) == 0 {
		argv = append(argv, i.Entrypoint...)
	}
	for _, word := range container.Command {
		argv = append(argv, expand(word))
	}
	for _, word := range container.Args {
		argv = append(argv, expand(word))
	}
	if len(container.Command) == 0 && len(container.Args) == 0 {
		argv = append(argv, i.Cmd...)
	}
	return argv
}

// ImageRequest asks for a container's image.
type ImageRequest struct {
	Name string
	// Policy may be empty, for the default of the API server.
	Policy corev1.PullPolicy
	// Secrets are the pod's imagePullSecrets.
	Secrets []corev1.Secret
}

// PullFunc gets an image. It fails with an ImageError, unless ctx has ended.
type PullFunc func(ctx context.Context, request ImageRequest) (Image, error)

// ImageError says why an image cannot be had.
type ImageError struct {
	// Reason is the one that a kubelet would give the waiting container.
	Reason          string
	Problem, Remedy string
}

func (e ImageError) Error() string { return e.Problem + ". " + e.Remedy }

// CheckNonRoot returns why a kubelet would not start a container in this image because of runAsNonRoot, or nil.
func (i Image) CheckNonRoot(pod *corev1.Pod, container *corev1.Container) error {
	security := securitycontext.DetermineEffectiveSecurityContext(pod, container)
	if !ptr.Deref(security.RunAsNonRoot, false) {
		return nil
	}
	name, _, _ := strings.Cut(i.User, ":")
	if security.RunAsUser != nil {
		name = strconv.FormatInt(*security.RunAsUser, 10)
	}
	uid, err := strconv.Atoi(cmp.Or(name, "0"))
	switch {
	case err != nil:
		return fmt.Errorf("runAsNonRoot is set, and the image's user %q is no number that could be checked", name)
	case uid == 0:
		return errors.New("runAsNonRoot is set, and the container would run as root")
	default:
		return nil
	}
}
