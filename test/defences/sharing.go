package main

const (
	inAdmission = "internal/schedule/admission/"
	inPolicy    = "internal/schedule/policy/"
)

// ofEvictions are the rules that promise 9 rests on.
var ofEvictions = []defence{
	{name: "the end of a chain of evictions", removal: []edit{
		{
			file: "internal/schedule/policy/rights.go",
			old:  "const longestChain = 3",
			new:  "const longestChain = 1000",
		},
	}, scenario: "the third victim in a chain evicts nothing"},
	{name: "the bar on a preemption that invites a reclaim", removal: []edit{
		{
			file: "internal/schedule/policy/search.go",
			old:  "case d.invitesReclaim(c):",
			new:  "case false:",
		},
	}, scenario: "a preemption borrows nothing that a waiting gang could reclaim"},
	{name: "the wait for new seats on a victim's side", removal: []edit{
		{
			file: "internal/schedule/policy/search.go",
			old:  "case c.countsOnNewSeats():",
			new:  "case false:",
		},
	}, scenario: "no claim counts on a placement that is not stored yet"},
	{name: "the capability of an ancestor", removal: []edit{
		{
			file: "internal/schedule/policy/limit.go",
			old:  "listed && over.used+q.asked[name]+over.needed > capability",
			new:  "listed && q == leaf && over.used+q.asked[name]+over.needed > capability",
		},
	}, scenario: "a child keeps to the capability of its parent"},
	{name: "an idle guarantee", removal: []edit{
		{
			file: "internal/schedule/policy/limit.go",
			old:  "if over.idle == 0 ||",
			new:  "if true ||",
		},
	}, scenario: "an idle guarantee is kept from two gangs that each fit beside it"},
	{name: "the claim before the eviction", removal: []edit{
		{
			file: inAdmission + "evict.go",
			old:  "w.next[i] = newClaim(s, g.Gang, outcome.Claim)",
			new: `w.next[i] = newClaim(s, g.Gang, outcome.Claim)
			hasty := g.Gang.DeepCopy()
			hasty.Status.Claim = w.next[i]
			w.evictFor(parseGang(hasty))`,
		},
	}, scenario: "no victim is touched until the claim is stored"},
	{name: "the check that a claim still fits", removal: []edit{
		{file: inPolicy + "review.go", old: "d.needsAllVictims(c) &&", new: ""},
	}, scenario: "a claim that no longer fits evicts nothing"},
	{name: "the check that a claim is still allowed", removal: []edit{
		{file: inPolicy + "review.go", old: "c.stands = false", new: ""},
	}, scenario: "an old leader's late eviction conflicts once the queue allows none"},
	{name: "the one version of a victim that may be evicted", removal: []edit{
		{file: inAdmission + "evict.go", old: "if mayBeAtNamedVersion(g.Gang, v) {", new: "if true {"},
	}, scenario: "a late eviction of a victim that has changed since the claim conflicts too"},
	{name: "the fence on victims before a claim goes", removal: []edit{
		{file: inAdmission + "evict.go", old: "w.leftAlone[i] = w.touchVictims(stored)", new: ""},
	}, scenario: "a late eviction conflicts once its claimant has found room elsewhere"},
	{name: "the fence on victims before a claimant goes", removal: []edit{
		{file: inAdmission + "gang_controller.go", old: "p.fenceVictims()", new: ""},
	}, scenario: "a late eviction conflicts once its claimant has gone"},
	{name: "the fence after the latest try at an eviction", removal: []edit{
		{file: inAdmission + "evict.go", old: "return !onItsWay &&", new: "_ = onItsWay; return"},
	}, scenario: "a late eviction conflicts although those before it have failed for a minute"},
	{name: "a claim's room on the nodes", removal: []edit{
		{file: inPolicy + "avoid.go", old: "Reservations: d.claimed,", new: ""},
	}, scenario: "room that a claim needs goes to no other gang, and the rest may"},
	{name: "a claim's room in its queues", removal: []edit{
		{file: inPolicy + "limit.go", old: "!over.isSet() && len(d.claims) > 0", new: "false"},
	}, scenario: "the capability that a claim needs goes to no other gang"},
	{name: "the strictly lower priority of a victim", removal: []edit{
		{file: inPolicy + "rights.go", old: "victim.Priority < e.Priority", new: "victim.Priority <= e.Priority"},
		{
			file: inPolicy + "search.go",
			old:  "e.queue && priority < e.Priority",
			new:  "e.queue && priority <= e.Priority",
		},
		{
			file: inPolicy + "search.go",
			old:  "Preempt && priority < e.Priority",
			new:  "Preempt && priority <= e.Priority",
		},
	}, scenario: "volcano#377: jobs of one queue and priority do not evict each other"},
	{name: "the entitlement of a claimant", removal: []edit{
		{file: inPolicy + "rights.go", old: "use.of(q, name)+needed > q.share.Entitlement[name]", new: "needed < 0"},
	}, scenario: "a gang above its queue's share reclaims nothing"},
	{name: "the minimum that goes only whole", removal: []edit{
		{file: inPolicy + "candidates.go", old: "surplus.Members.Has(pod.Member)", new: "true"},
	}, scenario: "volcano#3332: a gang that runs at exactly its minimum goes whole"},
	{name: "the end of evictions for a claimant that never starts", removal: []edit{
		{file: inPolicy + "search.go", old: "const mostTakeBacks =", new: "const mostTakeBacks = 1000 +"},
	}, scenario: "a claimant that never starts stops evicting"},
	{name: "the mark before a victim's delete", removal: []edit{
		{file: "internal/kinds/decision/gang.go", old: "marks = p.Gang.MarkVictims(pods)", new: ""},
	}, scenario: "a victim's pods are told, get their grace period and cost no retry"},
	{name: "the policy events that a victim is spared", removal: []edit{
		{file: "internal/kinds/volcanojob/policy.go", old: "|| gang.EvictedWhole(lost.Status)", new: ""},
	}, scenario: "an eviction raises no event of a Volcano Job"},
}
