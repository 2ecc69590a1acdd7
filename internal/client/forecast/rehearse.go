package forecast

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/client/view"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
)

// mostPasses is well above what any kind takes to ask for room.
const mostPasses = 12

// stage is where jobs are rehearsed: their kinds' own reconcilers run, with writes that go nowhere, until they ask
// for room. So a forecast has no second idea of what a job wants.
type stage struct {
	*Cluster
	// view has no jobs, pods or Gangs.
	view plan.View
}

func (c *Cluster) newStage(ctx context.Context) (*stage, error) {
	var watches []plan.Watch
	everything := kinds.Choice{Presence: func(*plan.Resource) plan.Presence { return plan.Present }}
	for _, reconciler := range everything.Reconcilers(c.Defaults) {
		watches = append(watches, reconciler.Watches()...)
	}
	objects := view.Objects{}
	for _, resource := range settings {
		objects[resource] = c.objects[resource]
	}
	seen, err := view.Of(ctx, watches, objects)
	return &stage{Cluster: c, view: seen}, err
}

// rehearsal is one job on a stage. It is the view of that job's decisions.
type rehearsal struct {
	plan.View
	stage   *stage
	written map[plan.Ref]plan.Object
	dryRuns map[plan.Ref]plan.DryRunResult

	// job is as it was last written. At most one of gang and pod is set, by the first create of either.
	job  plan.Object
	gang *v1alpha1.Gang
	pod  *corev1.Pod
}

func (r *rehearsal) Get(ref plan.Ref) plan.Object {
	if obj := r.written[ref]; obj != nil {
		return obj
	}
	return r.View.Get(ref)
}

func (s *stage) rehearse(kind *workload.Kind, job plan.Object, now time.Time) (*rehearsal, error) {
	ref := kind.Resource.Ref(job)
	r := &rehearsal{View: s.view, stage: s, written: map[plan.Ref]plan.Object{ref: job}, job: job}
	r.dryRuns = map[plan.Ref]plan.DryRunResult{}
	reconcilers := s.Defaults.ReconcilersFor(kind.Resource)
	for range mostPasses {
		var effects []plan.Effect
		for _, reconciler := range reconcilers {
			decided := reconciler.Decide(plan.Snapshot{View: r, Key: ref.Key, Now: now, DryRuns: r.dryRuns})
			effects = append(effects, slices.Concat(decided.Steps...)...)
		}
		for _, effect := range effects {
			if err := r.perform(effect); err != nil {
				return nil, fmt.Errorf("%s: %w", refOf(kind, job), err)
			}
		}
		r.job = r.written[ref]
		if len(effects) == 0 || r.gang != nil || r.pod != nil {
			break
		}
	}
	return r, nil
}

// perform leaves out the effects that no later decision about a new job depends on.
func (r *rehearsal) perform(effect plan.Effect) (err error) {
	switch effect.Verb {
	case plan.DryRun:
		r.dryRuns[effect.Target] = plan.DryRunResult{Object: r.asStored(effect.Object.(*corev1.Pod))}
	case plan.Create:
		r.create(effect)
	case plan.Update, plan.WriteStatus:
		r.written[effect.Target] = effect.Object
	case plan.Patch, plan.PatchStatus:
		if effect.PatchType == types.MergePatchType {
			r.written[effect.Target], err = patched(r.Get(effect.Target), effect)
		}
	}
	return err
}

func (r *rehearsal) create(effect plan.Effect) {
	switch obj := effect.Object.(type) {
	case *v1alpha1.Gang:
		r.gang = obj
	case *corev1.Pod:
		if r.pod == nil {
			r.pod = r.asStored(obj)
		}
	default:
		r.written[effect.Target] = obj
	}
}

func patched(obj plan.Object, effect plan.Effect) (plan.Object, error) {
	before, err := json.Marshal(obj)
	if err != nil {
		return nil, err
	}
	changes, err := json.Marshal(effect.Changes)
	if err != nil {
		return nil, err
	}
	after, err := jsonpatch.MergePatch(before, changes)
	if err != nil {
		return nil, err
	}
	result := effect.Target.Resource.New()
	return result, json.Unmarshal(after, result)
}
