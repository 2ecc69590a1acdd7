package preflight

import (
	"context"
	"fmt"
	"slices"
	"time"

	"muster.dev/muster/internal/client/forecast"
	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds"
)

// toldByRun are the causes that Run warns of, with more to say about them.
var toldByRun = []tracking.Reason{tracking.NoQueue, tracking.BadQueue, tracking.Unsupported}

// Hopeless warns of the jobs that would not start even if all others ended. It is for items that have passed Run.
func Hopeless(
	ctx context.Context,
	client *submit.Client,
	defaults kinds.Defaults,
	items []submit.Item,
) ([]manifest.Obstacle, error) {
	idle, err := forecast.ReadIdle(ctx, client.API)
	if err != nil {
		return nil, err
	}
	idle.Defaults = defaults
	return hopelessOn(ctx, idle, items)
}

func hopelessOn(
	ctx context.Context,
	idle *forecast.Cluster,
	items []submit.Item,
) (warnings []manifest.Obstacle, err error) {
	objects := withNames(submit.WithSteps(items...))
	// The API server has accepted the objects, so one that a forecast cannot take is only left out.
	after, _ := idle.Apply(objects, "")
	f, err := after.AtOnce(ctx, time.Now())
	if err != nil {
		return nil, err
	}
	hopeless := map[forecast.Ref]*forecast.Job{}
	for _, j := range f.Jobs {
		if j.Outcome == forecast.Never && !slices.Contains(toldByRun, j.Reason) {
			hopeless[forecast.Ref{Namespace: j.Namespace, Name: j.Name, APIVersion: j.APIVersion, Kind: j.Kind}] = j
		}
	}
	warn := func(item submit.Item, subject string, obj manifest.Object) {
		if j := hopeless[refTo(obj)]; j != nil {
			warnings = append(warnings, item.Obstacle("", subject+" can never start: "+j.Message, remedyFor(j)))
		}
	}
	for _, item := range items {
		warn(item, "it", objects[0])
		for i, step := range item.Steps {
			warn(item, "its step "+step.Source.GetName(), objects[1+i])
		}
		objects = objects[1+len(item.Steps):]
	}
	return warnings, nil
}

// withNames tells apart the objects that share a generateName.
func withNames(items []submit.Item) []manifest.Object {
	objects := make([]manifest.Object, len(items))
	for i, item := range items {
		obj := item.Object.DeepCopy()
		if obj.GetName() == "" {
			obj.SetName(fmt.Sprintf("%.58s%05d", obj.GetGenerateName(), i))
		}
		objects[i] = manifest.Object{Unstructured: obj, Place: item.Source.Place}
	}
	return objects
}

func refTo(obj manifest.Object) forecast.Ref {
	return forecast.Ref{
		Namespace:  obj.GetNamespace(),
		Name:       obj.GetName(),
		APIVersion: obj.GetAPIVersion(),
		Kind:       obj.GetKind(),
	}
}

func remedyFor(j *forecast.Job) string {
	switch {
	case forecast.LacksDomain(j.Reason, j.Message):
		return "Ask for less, name a wider level, or make the topology a preference."
	case j.Reason == tracking.NoRoom:
		return "Ask for less, or add nodes that suit it."
	default:
		return "It will not run until that changes."
	}
}
