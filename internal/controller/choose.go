package controller

import (
	"context"
	"maps"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"muster.dev/muster/internal/core/engine"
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
		survey := awaitSurvey(ctx, api, log)
		if ctx.Err() != nil {
			return nil
		}
		choice := kinds.Choice{Asked: options.Kinds, Presence: survey.Presence, MaxBackOff: options.MaxBackOff}
		for _, definition := range kinds.All {
			if why := choice.WhyNot(definition); why != "" {
				log.Info("Skipping a kind", "kind", definition.Name, "cause", why)
			}
		}
		runLoop(whileCRDsStay(ctx, api, survey, log), api, choice.Reconcilers(options.Defaults), log)
	}
}

// awaitSurvey asks for the cluster's CRDs until it has an answer, or ctx ends.
func awaitSurvey(ctx context.Context, api *restapi.API, log logr.Logger) (survey restapi.Survey) {
	_ = wait.PollUntilContextCancel(ctx, retryPeriod, true, func(ctx context.Context) (bool, error) {
		var err error
		survey, err = api.Survey(ctx, kinds.All.Custom())
		if err != nil && ctx.Err() == nil {
			log.Error(err, "Looking for CRDs failed and will be repeated")
		}
		return err == nil, nil
	})
	return survey
}

// whileCRDsStay returns a context that ends when the cluster's CRDs no longer match a survey.
func whileCRDsStay(ctx context.Context, api *restapi.API, known restapi.Survey, log logr.Logger) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	changed := func(ctx context.Context) (bool, error) {
		current, err := api.Survey(ctx, kinds.All.Custom())
		return err == nil && !maps.Equal(current, known), nil
	}
	go func() {
		defer cancel()
		if err := wait.PollUntilContextCancel(ctx, surveyInterval, false, changed); err == nil {
			log.Info("Starting again, because the cluster's CRDs have changed")
		}
	}()
	return ctx
}
