package install

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/client/gating"
	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds"
)

// Forewarn says what Uninstall would cut short.
func (c Cluster) Forewarn(ctx context.Context, purge bool) error {
	installed, err := c.Installed(ctx)
	if err != nil {
		return err
	}
	unfinished, err := c.unfinishedJobs(ctx, installed)
	if err != nil {
		return err
	}
	guards, err := c.API.List(ctx, plan.PodGuards.Resource, metav1.NamespaceAll, "")
	if unlessNotFound(err) != nil {
		return err
	}
	var guarding []string
	for _, guard := range guards {
		guarding = append(guarding, fmt.Sprintf("podguard/%s in %s", guard.GetName(), guard.GetNamespace()))
	}
	gated, err := c.gatedMembers(ctx)
	if err != nil {
		return err
	}
	c.list("These jobs cannot finish until a controller takes them up again:", unfinished)
	c.list("These will no longer hold up a drain:", guarding)
	c.list("These pods wait for their PodGroup, and will be scheduled one by one instead:", gated)
	if len(unfinished)+len(guarding)+len(gated) == 0 {
		c.Say("Nothing of Muster's is running.")
	}
	if installed != nil && installed.HelmRelease != "" {
		const note = "Muster is a Helm release. 'helm uninstall %s --namespace %s' removes that and its other objects."
		c.Say(note, installed.HelmRelease, Namespace)
	}
	if purge {
		return c.forewarnOfPurge(ctx)
	}
	return nil
}

func (c Cluster) forewarnOfPurge(ctx context.Context) error {
	crds, err := c.ownCRDs(ctx)
	var names []string
	for _, crd := range crds {
		names = append(names, crd.GetName())
	}
	c.list("--purge deletes these CRDs with all their objects. Pods go with them, except those of PodGroups:", names)
	return err
}

func (c Cluster) unfinishedJobs(ctx context.Context, installed *Settings) (lines []string, err error) {
	survey, err := c.API.Survey(ctx, kinds.All.Custom())
	if err != nil {
		return nil, err
	}
	choice := kinds.Choice{Presence: survey.Presence}
	if installed != nil {
		choice.Asked = installed.Kinds
	}
	found, err := jobs.List(ctx, c.Dynamic, jobs.Query{})
	for _, job := range found {
		ours := job.Managed() && choice.Runs(kinds.All.Of(job.GroupVersionKind()))
		if state := job.State; ours && !state.Finished() {
			const line = "%s in %s: %s, %d pods active"
			lines = append(lines, fmt.Sprintf(line, job.Title(), job.GetNamespace(), state.Category(), state.Active))
		}
	}
	return lines, err
}

func (c Cluster) gatedMembers(ctx context.Context) (lines []string, err error) {
	unbound, err := gating.UnboundPods(ctx, c.Client)
	for _, pod := range unbound {
		if tracking.AwaitsPodGroup(pod) {
			lines = append(lines, fmt.Sprintf("pod/%s in %s", pod.Name, pod.Namespace))
		}
	}
	return lines, err
}

func (c Cluster) list(heading string, lines []string) {
	const shown = 20
	if len(lines) > 0 {
		c.Say("%s", heading)
	}
	for _, line := range lines[:min(shown, len(lines))] {
		c.Say("  %s", line)
	}
	if len(lines) > shown {
		c.Say("  and %d more", len(lines)-shown)
	}
}
