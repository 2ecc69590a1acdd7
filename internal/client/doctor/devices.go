package doctor

import (
	"context"

	"muster.dev/muster/internal/client/view"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/devices"
)

// published is the DeviceClasses and ResourceSlices of a cluster.
type published struct {
	plan.View
	// denied has those of the two that the user may not list.
	denied []*plan.Resource
}

func (e *examination) readDevices(ctx context.Context) (p published, err error) {
	objects := view.Objects{}
	p.denied, err = objects.ListOptional(ctx, e.API, plan.DeviceClasses.Resource, plan.ResourceSlices.Resource)
	if err != nil {
		return p, err
	}
	p.View, err = view.Of(ctx, devices.Watches(nil), objects)
	return p, err
}

// devices says nothing of a cluster that has no DeviceClass.
func (e *examination) devices(context.Context) error {
	p, err := e.publishedDevices()
	if err != nil {
		return err
	}
	for _, resource := range p.denied {
		e.check.unlisted = append(e.check.unlisted, resource.GroupResource().String())
	}
	classes := plan.DeviceClasses.All(p)
	if len(classes) == 0 || len(p.denied) > 0 {
		return nil
	}
	for _, fault := range devices.NewCatalog(p).Faults() {
		e.foundFor(fault.Sort, Warning, "%s", fault.Message)
	}
	if e.allWell() {
		const format = "all %d DeviceClasses and %d ResourceSlices are used as written"
		e.found(OK, format, len(classes), len(plan.ResourceSlices.All(p)))
	}
	return nil
}
