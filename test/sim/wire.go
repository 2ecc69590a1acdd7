package sim

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
)

// request is one call of the controller to the server.
type request struct {
	verb    string
	ref     plan.Ref
	part    engine.Subresource
	sender  *process
	perform func() (plan.Object, error)

	// sent and informed are what the auditor learns of the request.
	sent, informed time.Time

	answered bool
	reply    plan.Object
	err      error
}

func (r *request) write() bool { return r.verb != "get" && r.verb != "dry-run" }

func (r *request) String() string { return r.verb + " " + nameOf(r.ref.Resource) + "/" + r.ref.Name }

var (
	errConnectionLost = errors.New("connection lost")
	// errFenced is what internal/controller answers once its lease may have passed to another.
	errFenced = errors.New("the lease has run out")
)

// wire is the engine's API. Each call suspends its pass until the world answers it.
type wire struct {
	process *process
	server  engine.API
}

func (c wire) send(r *request, perform func() (plan.Object, error)) (plan.Object, error) {
	r.sender = c.process
	r.perform = perform
	if !c.process.current.yield(r) {
		return nil, errConnectionLost
	}
	return r.reply, r.err
}

func (c wire) Get(ctx context.Context, ref plan.Ref) (plan.Object, error) {
	return c.send(&request{verb: "get", ref: ref}, func() (plan.Object, error) { return c.server.Get(ctx, ref) })
}

func (c wire) Create(ctx context.Context, ref plan.Ref, obj plan.Object) (plan.Object, error) {
	return c.send(&request{verb: "create", ref: ref}, func() (plan.Object, error) {
		return c.server.Create(ctx, ref, obj)
	})
}

func (c wire) Update(ctx context.Context, ref plan.Ref, part engine.Subresource, obj plan.Object) (plan.Object, error) {
	return c.send(&request{verb: "update", ref: ref, part: part}, func() (plan.Object, error) {
		return c.server.Update(ctx, ref, part, obj)
	})
}

func (c wire) Patch(
	ctx context.Context,
	ref plan.Ref,
	part engine.Subresource,
	patchType types.PatchType,
	body []byte,
) (plan.Object, error) {
	return c.send(&request{verb: "patch", ref: ref, part: part}, func() (plan.Object, error) {
		return c.server.Patch(ctx, ref, part, patchType, body)
	})
}

func (c wire) Delete(ctx context.Context, ref plan.Ref, options metav1.DeleteOptions) (plan.Object, error) {
	return c.send(&request{verb: "delete", ref: ref}, func() (plan.Object, error) {
		return c.server.Delete(ctx, ref, options)
	})
}

func (c wire) Evict(ctx context.Context, ref plan.Ref, options metav1.DeleteOptions) error {
	_, err := c.send(&request{verb: "evict", ref: ref, part: "eviction"}, func() (plan.Object, error) {
		return nil, c.server.Evict(ctx, ref, options)
	})
	return err
}
