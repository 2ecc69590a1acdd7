// Package submit puts the objects of manifests on a cluster, and takes them off again.
package submit

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/kinds"
)

const fieldManager = "muster-run"

// Client talks to a cluster about objects of any kind.
type Client struct {
	Typed   kubernetes.Interface
	Dynamic dynamic.Interface
	Mapper  meta.ResettableRESTMapper
	API     *restapi.API
}

// NewClient returns a client, having made sure that the cluster answers.
func NewClient(ctx context.Context, config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	typed, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	if err := typed.RESTClient().Get().AbsPath("/version").Timeout(reachTimeout).Do(ctx).Error(); err != nil {
		return nil, fmt.Errorf("cannot reach the cluster at %s: %w", config.Host, err)
	}
	api, err := restapi.New(config, fieldManager)
	if err != nil {
		return nil, err
	}
	untyped, err := dynamic.NewForConfig(config)
	mapper := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(typed.Discovery()))
	return &Client{Typed: typed, Dynamic: untyped, Mapper: mapper, API: api}, err
}

// Namespaced reports whether objects of this kind live in namespaces. An unknown kind counts as one that does.
func (c *Client) Namespaced(obj *unstructured.Unstructured) bool {
	mapping, err := c.mapping(obj)
	return err != nil || mapping.Scope.Name() == meta.RESTScopeNameNamespace
}

func (c *Client) mapping(obj *unstructured.Unstructured) (*meta.RESTMapping, error) {
	gvk := obj.GroupVersionKind()
	return c.Mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
}

// Resource returns the collection that obj belongs in.
func (c *Client) Resource(obj *unstructured.Unstructured) (dynamic.ResourceInterface, error) {
	mapping, err := c.mapping(obj)
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return c.Dynamic.Resource(mapping.Resource), nil
	}
	return c.Dynamic.Resource(mapping.Resource).Namespace(obj.GetNamespace()), nil
}

// Put creates an object. If one of that name exists and is not a job, it is updated instead.
func (c *Client) Put(
	ctx context.Context,
	obj *unstructured.Unstructured,
	options metav1.CreateOptions,
) (stored *unstructured.Unstructured, created bool, err error) {
	resource, err := c.Resource(obj)
	if err != nil {
		return nil, false, err
	}
	options.FieldManager = fieldManager
	stored, err = resource.Create(ctx, obj, options)
	if !apierrors.IsAlreadyExists(err) || kinds.All.JobOf(obj.GroupVersionKind()) != nil {
		return stored, err == nil, err
	}
	apply := metav1.ApplyOptions{FieldManager: fieldManager, Force: true, DryRun: options.DryRun}
	stored, err = resource.Apply(ctx, obj.GetName(), obj, apply)
	return stored, false, err
}

// HasNamespace reports whether a namespace exists. Without the right to ask, it assumes so.
func (c *Client) HasNamespace(ctx context.Context, name string) bool {
	_, err := c.Typed.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	return !apierrors.IsNotFound(err)
}
