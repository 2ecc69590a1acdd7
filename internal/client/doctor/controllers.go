package doctor

import (
	"context"
	"slices"

	"muster.dev/muster/internal/client/rivals"
)

// controllers looks for other projects' programs that run Muster's kinds.
func (e *examination) controllers(ctx context.Context) error {
	var err error
	e.rivals, err = rivals.Find(ctx, e.Typed)
	for _, rival := range e.rivals {
		if rival.Running {
			e.examineRival(rival)
		}
	}
	if err != nil {
		e.found(Warning, "%v", err)
	}
	if e.allWell() {
		e.found(OK, "neither Volcano's nor gRPC's controller is running")
	}
	return nil
}

func (e *examination) examineRival(rival rivals.Rival) {
	contested := rival.Kinds()
	switch {
	case !e.knowsChoice():
		const running = "%s is running, and must be stopped for Muster to run %s"
		e.foundFor(rival.Title, Warning, running, rival, contested.Titles())
	case slices.ContainsFunc(contested, e.choice.Runs):
		e.foundFor(rival.Title, Warning, "%s", rival.Clash(e.choice))
	default:
		e.foundFor(rival.Title, OK, "%s is running, and Muster leaves %s to it", rival, contested.Titles())
	}
}
