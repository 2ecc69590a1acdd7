package why

import (
	"slices"
	"strings"

	"muster.dev/muster/internal/client/forecast"
	"muster.dev/muster/internal/core/tracking"
)

const (
	adviceForDomain = "name a wider level, or make the topology a preference in place of a requirement"
	adviceForPool   = "have the autoscaler's pool label its nodes for that level, or name a level that they have"
)

// adviseOnNodeRequest knows that more nodes of the same pool do not mend a topology.
func (e *explainer) adviseOnNodeRequest(blocker tracking.Blocker) {
	// Admission keeps the reason of the request, and adds the obstacle of the topology to its message.
	lacksLevel := strings.Contains(blocker.Message, "; it needs one domain of ") ||
		strings.Contains(blocker.Message, "; it needs the tier ")
	overdue := blocker.Reason == tracking.NodesOverdue
	if lacksLevel {
		e.advise(adviceForPool)
		if overdue {
			// A cluster to which no node has come lacks the level too.
			e.advise("if no node came at all, " + remedies[tracking.NodesOverdue].text)
		}
		return
	}
	e.adviseOn(blocker)
	if overdue && slices.ContainsFunc(e.Gang.Spec.PodSets, keepsToDomain) {
		e.advise("if the nodes came and no domain held them all, " + adviceForDomain)
	}
}

func lacksDomain(blocker tracking.Blocker) bool {
	return forecast.LacksDomain(blocker.Reason, blocker.Message)
}
