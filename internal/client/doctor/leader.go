package doctor

import (
	"context"
	"strings"

	"muster.dev/muster/internal/client/install"
	"muster.dev/muster/internal/client/submit"
)

// NoLeader returns why no controller seems to run. It returns "" if one does, or if the user may not find out.
func NoLeader(ctx context.Context, client *submit.Client) string {
	e := &examination{Cluster: install.Cluster{Client: client}}
	if e.installation(ctx) != nil || e.leader(ctx) != nil || e.hasLeader {
		return ""
	}
	cause, _, _ := strings.Cut(e.findings[len(e.findings)-1].Message, ";")
	if e.installed == nil {
		return "it is not installed, and " + cause
	}
	return cause
}
