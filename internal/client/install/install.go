package install

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"muster.dev/muster/deploy"
	"muster.dev/muster/internal/client/gating"
	"muster.dev/muster/internal/client/rivals"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/kinds"
)

const patience = 3 * time.Minute

// Cluster is where Muster is installed, or is to be.
type Cluster struct {
	*submit.Client
	// Say reports each change.
	Say func(format string, args ...any)
}

// Installed returns the settings of the installation, or nil if there is none.
func (c Cluster) Installed(ctx context.Context) (*Settings, error) {
	deployment, err := c.Typed.AppsV1().Deployments(Namespace).Get(ctx, Name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessNotFound(err)
	}
	container := deployment.Spec.Template.Spec.Containers[0]
	s := &Settings{
		Image:       container.Image,
		Memory:      *container.Resources.Requests.Memory(),
		HelmRelease: deployment.Annotations["meta.helm.sh/release-name"],
	}
	for _, arg := range container.Args {
		if list, is := strings.CutPrefix(arg, kindsFlag); is {
			if err := s.Kinds.Set(list); err != nil {
				return nil, fmt.Errorf("the installed controller's --kinds: %w", err)
			}
		}
	}
	defaults, err := c.Typed.CoreV1().ConfigMaps(Namespace).Get(ctx, defaultsName, metav1.GetOptions{})
	if err == nil {
		s.Defaults = defaults.Data[defaultsKey]
	}
	return s, unlessNotFound(err)
}

func unlessNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Install applies everything but CRDs that are another project's, and the policy of PodGroups if that kind is off.
func (c Cluster) Install(ctx context.Context, s Settings) error {
	survey, err := c.installCRDs(ctx)
	if err != nil {
		return err
	}
	choice := kinds.Choice{Asked: s.Kinds, Presence: survey.Presence}
	objects := append(Controller(s), c.Handover()...)
	if choice.RunsPodGroups() {
		objects = append(objects, c.asServed(deploy.PodGroups())...)
	} else if err := c.stopGating(ctx); err != nil {
		return err
	}
	for _, obj := range objects {
		if err := c.apply(ctx, obj); err != nil {
			return err
		}
	}
	c.summarise(choice)
	for _, warning := range rivals.Warnings(ctx, c.Typed, choice) {
		c.Say("Warning: %s.", warning)
	}
	return nil
}

func (c Cluster) summarise(choice kinds.Choice) {
	for _, definition := range kinds.All {
		if why := choice.WhyNot(definition); why != "" {
			c.Say("Muster does not run %s: %s.", definition.Name, why)
		} else {
			c.Say("Muster is set to run %s.", definition.Name)
		}
	}
	if len(c.Handover()) > 0 {
		return
	}
	c.Say("Note: %s.", NoHandover)
	if choice.RunsPodGroups() {
		c.Say("Note: %s.", gating.Unsupported.Lack())
	}
}

// installCRDs returns when they are served, since the controller looks for them as it starts.
func (c Cluster) installCRDs(ctx context.Context) (survey restapi.Survey, err error) {
	for _, crd := range Parse(deploy.CRDs()) {
		existing, err := c.get(ctx, crd)
		if err != nil {
			return nil, err
		}
		if existing != nil && !restapi.InstalledByMuster(existing) {
			c.Say("%s is another project's, and stays as it is", title(crd))
			continue
		}
		if err := c.apply(ctx, crd); err != nil {
			return nil, err
		}
	}
	err = await(ctx, "the CRDs to be served", func(ctx context.Context) (_ bool, err error) {
		survey, err = c.API.Survey(ctx, kinds.All.Custom())
		absent := func(resource *plan.Resource) bool { return survey.Presence(resource) == plan.Absent }
		return !slices.ContainsFunc(kinds.All.Installed(), absent), err
	})
	return survey, err
}

func title(obj *unstructured.Unstructured) string {
	return strings.ToLower(obj.GroupVersionKind().GroupKind().String()) + "/" + obj.GetName()
}

// get returns nil for an object that does not exist.
func (c Cluster) get(ctx context.Context, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	resource, err := c.Resource(obj)
	if err != nil {
		return nil, err
	}
	existing, err := resource.Get(ctx, obj.GetName(), metav1.GetOptions{})
	return existing, unlessNotFound(err)
}

func (c Cluster) apply(ctx context.Context, obj *unstructured.Unstructured) error {
	resource, err := c.Resource(obj)
	if err == nil {
		options := metav1.ApplyOptions{FieldManager: "muster-install", Force: true}
		_, err = resource.Apply(ctx, obj.GetName(), obj, options)
	}
	if err != nil {
		return fmt.Errorf("apply %s: %w", title(obj), err)
	}
	c.Say("%s applied", title(obj))
	return nil
}

func await(ctx context.Context, what string, done wait.ConditionWithContextFunc) error {
	if err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, done); err != nil {
		return fmt.Errorf("wait for %s: %w", what, err)
	}
	return nil
}
