package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/deploy"
)

// InstallCRDs applies Muster's CRDs but those that are named, and returns when they are served.
func (c *Cluster) InstallCRDs(ctx context.Context, except ...string) error {
	client, err := crdclient.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, document := range deploy.CRDs() {
		group.Go(func() error { return c.installCRD(ctx, client.CustomResourceDefinitions(), document, except) })
	}
	return group.Wait()
}

func (c *Cluster) installCRD(
	ctx context.Context,
	crds crdclient.CustomResourceDefinitionInterface,
	document []byte,
	except []string,
) error {
	var head metav1.PartialObjectMetadata
	if err := yaml.Unmarshal(document, &head); err != nil {
		return err
	}
	if slices.Contains(except, head.Name) {
		return nil
	}
	apply := metav1.PatchOptions{FieldManager: "muster", Force: new(true)}
	crd, err := crds.Patch(ctx, head.Name, types.ApplyPatchType, document, apply)
	if err != nil {
		return fmt.Errorf("install the CRD %s: %w", head.Name, err)
	}
	kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
	err = await(ctx, "the CRD "+crd.Name, func(ctx context.Context) error { return backdate(ctx, crds, crd.Name) })
	if err != nil {
		return err
	}
	return await(ctx, "discovery of "+crd.Name, func(context.Context) error {
		groups, err := restmapper.GetAPIGroupResources(c.client.Discovery())
		if err == nil {
			_, err = restmapper.NewDiscoveryRESTMapper(groups).RESTMapping(kind)
		}
		return err
	})
}

// backdate spares each create 2 seconds. The server holds creates of a CRD that was
// established in the last 5 seconds, for the sake of other replicas, and here there are none.
func backdate(ctx context.Context, crds crdclient.CustomResourceDefinitionInterface, name string) error {
	crd, err := crds.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if !apihelpers.IsCRDConditionTrue(crd, apiextensions.Established) {
		return errors.New("it is not established")
	}
	established := apihelpers.FindCRDCondition(crd, apiextensions.Established)
	established.LastTransitionTime = metav1.NewTime(time.Now().Add(-time.Minute))
	_, err = crds.UpdateStatus(ctx, crd, metav1.UpdateOptions{})
	return err
}
