package controller

import (
	"context"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"

	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/plan"
	"muster.dev/muster/internal/restapi"
)

// chooseKinds waits for the API server. It returns nothing if ctx ends first.
func chooseKinds(ctx context.Context, api *restapi.API, options Options, log logr.Logger) (all []plan.Kind) {
	choice := kinds.Choice{Asked: options.Kinds}
	if wait.PollUntilContextCancel(ctx, retryPeriod, true, func(ctx context.Context) (_ bool, err error) {
		if choice.Presence, err = api.Survey(ctx); err != nil {
			log.Error(err, "Looking for CRDs failed and will be repeated")
		}
		return err == nil, nil
	}) != nil {
		return nil
	}
	for _, name := range kinds.Names {
		if why := choice.WhyNot(name); why != "" {
			log.Info("Skipping a kind", "kind", name, "cause", why)
		}
	}
	for _, kind := range choice.Kinds(options.LoadTests) {
		all = append(all, &paced{Kind: kind})
	}
	return all
}
