package why

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"muster.dev/muster/internal/client/gating"
	"muster.dev/muster/internal/client/submit"
)

func (f *Facts) readPolicy(ctx context.Context, client *submit.Client) error {
	if !slices.ContainsFunc(f.Pods, gating.Unheeded) {
		return nil
	}
	policy, err := gating.Check(ctx, client)
	if err == nil {
		f.Policy = &policy
	}
	if apierrors.IsForbidden(err) {
		// Few users may read admission policies, and the answer holds without.
		return nil
	}
	return err
}

// explainStranded cannot know that Volcano is gone, so its advice would do no harm if it is not.
func (e *explainer) explainStranded() {
	first := slices.IndexFunc(e.Pods, gating.Unheeded)
	if first < 0 {
		return
	}
	const again = "the pods created again, since a pod cannot change its scheduler"
	e.because("pod %s waits for a scheduler named volcano, which has not taken it", e.Pods[first].Name)
	if e.Job.Kind.IsGroup() && !e.Job.Managed() {
		// Volcano has written the group's status, and may still be running.
		return
	}
	switch {
	case e.Policy == nil:
		e.because("Muster's admission policy %s was not in force when the pod was created", gating.Policy)
		e.advise("unless Volcano is to run it, have that policy installed, and then " + again)
	case *e.Policy == gating.Unsupported:
		e.because("this cluster has no MutatingAdmissionPolicy, without which Muster cannot take such a pod")
		e.advise("have Volcano run it, or use Kubernetes 1.36 or later, where that API is on by default")
	case *e.Policy == gating.Missing:
		e.because("Muster's admission policy %s is not installed", gating.Policy)
		e.offer(remedy{
			text: "if Volcano is gone, run 'muster install' with podgroups among the kinds, " +
				"and then have " + again,
			needs:     toInstall,
			otherwise: "if Volcano is gone, have that policy installed, and then " + again,
		})
	default:
		e.because("it was created before Muster's admission policy %s was in force", gating.Policy)
		e.advise("have " + again)
	}
}
