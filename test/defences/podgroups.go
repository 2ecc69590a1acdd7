package main

const inPodGroup = "internal/kinds/podgroup/"

// ofPodGroups are the rules for the pods that others make.
var ofPodGroups = []defence{
	{name: "the sums that a group holds", removal: []edit{
		{file: inPolicy + "policy.go", old: "d.keepSums(e)", new: ""},
	}, scenario: "held sums count against the cluster"},
	{name: "the phase Pending before a guest's delete", removal: []edit{
		{file: inPodGroup + "status.go", old: "case p.stopsRound():", new: "case false:"},
	}, scenario: "a group is Pending before its gang's pods are deleted, although a pod outside the gang runs"},
}
