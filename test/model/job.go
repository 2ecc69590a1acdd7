package model

import (
	"context"
	"sync"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/batch"
	_ "k8s.io/kubernetes/pkg/apis/batch/install" // conversions and defaults
	_ "k8s.io/kubernetes/pkg/apis/core/install"  // those of the pod template
	"k8s.io/kubernetes/pkg/registry/batch/job"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
)

// Jobs go through Kubernetes' own defaults and validation, of their status too.

// openGates does as the local API server does, or a Job would lose its spec.scheduling. It must not run at start-up: a
// test binary is also the scheduler, which would then wait for an API that is not served.
var openGates = sync.OnceFunc(func() {
	gates := map[string]bool{"GenericWorkload": true, "WorkloadWithJob": true}
	utilruntime.Must(feature.DefaultMutableFeatureGate.SetFromMap(gates))
})

func createJob(_ *plan.Resource, obj plan.Object) error {
	return asInternalJob(obj, func(internal *batch.Job) error {
		return rest.BeforeCreate(job.Strategy, requestFor(obj, engine.Whole), internal)
	})
}

func updateJob(_ *plan.Resource, part engine.Subresource, obj, old plan.Object) error {
	var strategy rest.RESTUpdateStrategy = job.Strategy
	if part == engine.Status {
		strategy = job.StatusStrategy
	}
	var before batch.Job
	if err := legacyscheme.Scheme.Convert(clone(old), &before, nil); err != nil {
		return err
	}
	return asInternalJob(obj, func(internal *batch.Job) error {
		return rest.BeforeUpdate(strategy, requestFor(obj, part), internal, &before)
	})
}

func asInternalJob(obj plan.Object, change func(*batch.Job) error) error {
	legacyscheme.Scheme.Default(obj)
	var internal batch.Job
	if err := legacyscheme.Scheme.Convert(obj, &internal, nil); err != nil {
		return err
	}
	if err := change(&internal); err != nil {
		return err
	}
	return legacyscheme.Scheme.Convert(&internal, obj, nil)
}

func requestFor(obj plan.Object, part engine.Subresource) context.Context {
	ctx := request.WithNamespace(context.Background(), obj.GetNamespace())
	return request.WithRequestInfo(ctx, &request.RequestInfo{
		IsResourceRequest: true,
		APIGroup:          batch.GroupName,
		APIVersion:        "v1",
		Resource:          plan.Jobs.Plural,
		Subresource:       string(part),
	})
}
