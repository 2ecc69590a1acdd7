package engine

import (
	"fmt"
	"runtime/debug"

	"muster.dev/muster/internal/core/plan"
)

// guard reports the panic of an index or a watch callback. These run on the goroutine of a watch,
// where one odd object would otherwise end the process, and again after every restart.
type guard func(error)

func (report guard) run(resource *plan.Resource, obj plan.Object, callback func()) {
	defer func() {
		if cause := recover(); cause != nil {
			report(fmt.Errorf("a callback for %s panicked: %v\n%s", resource.Ref(obj), cause, debug.Stack()))
		}
	}()
	callback()
}
