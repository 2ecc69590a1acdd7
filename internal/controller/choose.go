package controller

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/kinds"
)

// surveyInterval is how soon the controller notices a CRD that has come, gone or changed hands.
const surveyInterval = 20 * time.Second

// runKinds runs what the cluster has CRDs for, until ctx ends. It must be called only once
// leadership is won: the view has to be read after the previous leader's last write.
func runKinds(ctx context.Context, config *rest.Config, options Options, log logr.Logger) error {
	api, err := restapi.New(config, engine.FieldManager)
	if err != nil {
		return err
	}
	for {
		choice := kinds.Choice{Asked: options.Kinds}
		if wait.PollUntilContextCancel(ctx, retryPeriod, true, func(ctx context.Context) (_ bool, err error) {
			choice.Presence, err = api.Survey(ctx)
			if err != nil && ctx.Err() == nil {
				log.Error(err, "Looking for CRDs failed and will be repeated")
			}
			return err == nil, nil
		}) != nil || ctx.Err() != nil {
			return nil
		}
		for _, name := range kinds.Names {
			if why := choice.WhyNot(name); why != "" {
				log.Info("Skipping a kind", "kind", name, "cause", why)
			}
		}
		runLoop(whileCRDsStay(ctx, api, choice, log), api, choice.Kinds(options.LoadTests), log)
	}
}

func whileCRDsStay(ctx context.Context, api *restapi.API, choice kinds.Choice, log logr.Logger) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		if wait.PollUntilContextCancel(ctx, surveyInterval, false, func(ctx context.Context) (bool, error) {
			presence, err := api.Survey(ctx)
			return err == nil &&
				slices.ContainsFunc(
					plan.Custom,
					func(r *plan.Resource) bool { return presence(r) != choice.Presence(r) },
				), nil
		}) == nil {
			log.Info("Starting again, because the cluster's CRDs have changed")
		}
	}()
	return ctx
}
