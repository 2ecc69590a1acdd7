package cli

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/internal/client/follow"
	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/local/cluster"
)

func isReplicated(item submit.Item) bool { return jobs.IsReplicated(item.Object) }

// grantsRights reports whether the input's pods may be able to create objects, of kinds that the input does not show.
func grantsRights(items []submit.Item) bool {
	return slices.ContainsFunc(items, func(item submit.Item) bool {
		gvk := item.Object.GroupVersionKind()
		return gvk.Group == rbacv1.GroupName && (gvk.Kind == "RoleBinding" || gvk.Kind == "ClusterRoleBinding")
	})
}

func needReplicas(items []submit.Item) bool {
	return slices.ContainsFunc(items, isReplicated) || grantsRights(items)
}

// equipForLaunchers prepares for whatever jobs the input's pods may create, as "muster up" does.
func equipForLaunchers(
	ctx context.Context,
	local *cluster.Cluster,
	items []submit.Item,
	controller cluster.JobController,
) error {
	if controller != cluster.Muster || !grantsRights(items) {
		return nil
	}
	var both errgroup.Group
	both.Go(func() error { return local.InstallCRDs(ctx) })
	both.Go(func() error { return setPolicies(ctx, local, true) })
	return both.Wait()
}

// followLocally lets the input's Deployments and StatefulSets get ready before the jobs are submitted. On a cluster
// that lasts, they would be there already.
func (r *run) followLocally(
	ctx context.Context,
	submission *submit.Submission,
	items []submit.Item,
	options follow.Options,
) ([]*follow.Job, error) {
	if !slices.ContainsFunc(items, isReplicated) {
		return r.follow(ctx, submission, items, options)
	}
	firstJob := slices.IndexFunc(items, func(item submit.Item) bool { return item.Kind != nil })
	var replicated []*unstructured.Unstructured
	for _, item := range items[:firstJob] {
		stored, err := put(ctx, submission, item)
		if err != nil {
			return nil, err
		}
		if isReplicated(item) {
			replicated = append(replicated, stored)
		}
	}
	replicas := follow.WatchReplicas(ctx, submission.Client.Typed, r.display, replicated)
	defer replicas.Stop()
	if err := replicas.AwaitReady(ctx); err != nil {
		return nil, err
	}
	return r.follow(ctx, submission, items[firstJob:], options)
}
