package controller

import (
	"context"

	"github.com/go-logr/logr"

	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/plan"
	"muster.dev/muster/internal/restapi"
)

func chooseKinds(ctx context.Context, api *restapi.API, options Options, log logr.Logger) (all []plan.Kind, err error) {
	presence, err := api.Survey(ctx)
	if err != nil {
		return nil, err
	}
	choice := kinds.Choice{Asked: options.Kinds, Presence: presence}
	for _, name := range kinds.Names {
		if why := choice.WhyNot(name); why != "" {
			log.Info("Skipping a kind", "kind", name, "cause", why)
		}
	}
	for _, kind := range choice.Kinds(options.LoadTests) {
		all = append(all, &paced{Kind: kind})
	}
	return all, nil
}
