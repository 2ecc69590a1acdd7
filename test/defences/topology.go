package main

// ofTopology are the rules that keep a gang in its domain.
var ofTopology = []defence{
	{name: "the domain of a gang's other pods", removal: []edit{
		{file: inPolicy + "domains.go", old: "addToFooting(footing, e.Pods)", new: ""},
	}, scenario: "volcano#3877: a replacement never leaves the rack, and the gang moves whole at no cost"},
	{name: "the domain of a claim", removal: []edit{
		{file: inPolicy + "redeem.go", old: "d.keepToClaimedDomains(c)", new: ""},
	}, scenario: "kueue#14723: a claimant keeps to the rack in which it has evicted"},
}
