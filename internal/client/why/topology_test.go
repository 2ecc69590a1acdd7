package why

import (
	"testing"

	"muster.dev/muster/internal/client/forecast"
	"muster.dev/muster/internal/core/tracking"
)

func TestAPoolThatLacksALevelIsToBeLabelled(t *testing.T) {
	const lack = "; it needs one domain of the label rack, which no node has"
	wantAnswer(t, factsAboutGang(t, "{reason: AwaitsNodes, message: 'waits"+lack+"'}"), adviceForPool, "!help: wait")
	wantAnswer(t, factsAboutGang(t, "{reason: NodesOverdue, message: 'late"+lack+"'}"), adviceForPool, "!help: ask")
	wantAnswer(t, factsAboutGang(t, "{reason: AwaitsNodes, message: waits}"), "help: wait", "!pool")
}

func TestAGangThatNoRackHoldsIsNotToldToAddNodes(t *testing.T) {
	const lack = "needs 24 cpu in one rack; a has 16 free"
	facts := factsAboutGang(t, "{reason: NoRoom, message: '"+lack+"'}")
	facts.Outlook = &Outlook{Job: &forecast.Job{Outcome: forecast.Waits, Reason: tracking.NoRoom, Message: lack}}
	wantAnswer(t, facts, adviceForDomain, "help: wait", "!nodes")
	facts.Outlook.Outcome = forecast.Never
	facts.Outlook.Message = "does not fit even on empty nodes: " + lack
	wantAnswer(t, facts, adviceForDomain, "even if all other jobs ended\n", "!help: wait", "!nodes")
}
