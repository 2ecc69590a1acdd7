package script

import (
	"context"

	"muster.dev/muster/internal/core/plan"
)

const defaultLoadTest = `{"spec": {"timeoutSeconds": 86400, "ttlSeconds": 864000,
	"scenariosJSON": "{\"scenarios\": {\"server_config\": {}}}",
	"driver": {"name": "0", "language": "go", "pool": "p", "run": [{"name": "main", "image": "none"}]},
	"servers": [{"name": "0", "language": "go", "pool": "p", "run": []}]}}`

// createLoadTest is "loadtest name {spec}". It has a driver and a server in the pool p, unless it says otherwise.
func (s *Stage) createLoadTest(ctx context.Context, line Line) error {
	return s.createFrom(ctx, plan.LoadTests.Resource, line.Word(0), "{spec: "+line.Body+"}")
}
