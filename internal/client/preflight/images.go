package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/local/profile"
)

// imageUse is a container that runs in its image, and what came of pulling that.
type imageUse struct {
	item      submit.Item
	set       workload.PodSet
	field     string
	container *corev1.Container

	// missingSecrets are the imagePullSecrets that the input lacks.
	missingSecrets []string

	image profile.Image
	err   error
}

// checkImages pulls the images of all containers. It waits for an input without other obstacles,
// since a pull can take minutes.
func (c *check) checkImages(ctx context.Context) error {
	if c.Pull == nil || len(c.Obstacles) > 0 {
		return nil
	}
	uses := c.imageUses()
	var pulls sync.WaitGroup
	for _, use := range uses {
		secrets, missing := c.pullSecrets(use.item.Object.GetNamespace(), use.set.Template.Spec)
		use.missingSecrets = missing
		request := profile.ImageRequest{
			Name:    use.container.Image,
			Policy:  use.container.ImagePullPolicy,
			Secrets: secrets,
		}
		pulls.Go(func() { use.image, use.err = c.Pull(ctx, request) })
	}
	pulls.Wait()
	for _, use := range uses {
		earlier := len(c.Obstacles)
		failure, explained := errors.AsType[profile.ImageError](use.err)
		switch {
		case explained:
			for _, name := range use.missingSecrets {
				failure.Problem += fmt.Sprintf("; the Secret %q of imagePullSecrets is not in the input", name)
			}
			c.refuse(use.item.Obstacle(use.field+".image", failure.Problem, failure.Remedy))
		case use.err != nil:
			return use.err
		default:
			c.checkAgainstImage(use)
		}
		c.excuseReplicas(use.item, earlier)
	}
	return nil
}

func (c *check) imageUses() []*imageUse {
	var uses []*imageUse
	for _, item := range submit.WithSteps(c.items...) {
		for _, set := range jobs.PodSetsOf(item.Object) {
			if set.Sample != nil {
				// The controller may add containers of its own.
				set.Template.Spec = set.Sample.Spec
			}
			for field, container := range set.Containers() {
				if c.UsesImage(container) {
					uses = append(uses, &imageUse{item: item, set: set, field: field, container: container})
				}
			}
		}
	}
	return uses
}

func (c *check) checkAgainstImage(use *imageUse) {
	if len(use.image.Command(use.container, asWritten)) == 0 {
		const problem = "neither the container nor its image has a command"
		c.refuse(use.item.Obstacle(use.field+".command", problem, "Add a command."))
	}
	if err := use.image.CheckNonRoot(&corev1.Pod{Spec: use.set.Template.Spec}, use.container); err != nil {
		c.refuse(use.item.Obstacle(use.field+".securityContext", err.Error(), "Set runAsUser to a number above 0."))
	}
	c.warnOfUsers(use.item, use.set, use.field, use.container, use.image)
}

func asWritten(text string) string { return text }

// pullSecrets are those of the input that a pod will have. One that names none gets its service account's.
func (c *check) pullSecrets(namespace string, spec corev1.PodSpec) (secrets []corev1.Secret, missing []string) {
	refs := spec.ImagePullSecrets
	if len(refs) == 0 {
		name := cmp.Or(spec.ServiceAccountName, "default")
		refs = inInput[corev1.ServiceAccount](c.items, "ServiceAccount", namespace, name).ImagePullSecrets
	}
	for _, ref := range refs {
		if ref.Name == "" {
			continue
		}
		secret := inInput[corev1.Secret](c.items, "Secret", namespace, ref.Name)
		if secret.Name == "" {
			missing = append(missing, ref.Name)
			continue
		}
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		for key, value := range secret.StringData {
			secret.Data[key] = []byte(value)
		}
		secrets = append(secrets, secret)
	}
	return secrets, missing
}

// inInput returns the last object of that name, or an empty one.
func inInput[T any](items []submit.Item, kind, namespace, name string) T {
	var typed T
	for _, item := range slices.Backward(items) {
		if obj := item.Object; obj.GetKind() == kind && obj.GetNamespace() == namespace && obj.GetName() == name {
			// The API server has accepted the object in a dry run.
			_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &typed)
			break
		}
	}
	return typed
}
