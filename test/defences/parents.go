package main

// ofParents are the rules for jobs that make jobs.
var ofParents = []defence{
	{name: "the withheld start of a parent's job", removal: []edit{
		{file: "internal/kinds/volcanojob/pass.go", old: "child.Withheld(job) &&", new: "false &&"},
	}, scenario: "a job does not start until its CronJob has recorded it"},
	{name: "the withheld expiry of a parent's job", removal: []edit{
		{file: "internal/kinds/child/child.go", old: "job.Spec.TTLSecondsAfterFinished != nil", new: "false"},
	}, scenario: "a step stays completed when its job has expired, even if the flow could not be written at first"},
	{name: "the wait of a Job for its JobSet", removal: []edit{
		{file: "internal/kinds/jobset/share.go", old: "return shareOfMissing(key, set)", new: "return nil"},
	}, scenario: "a Job that overtakes its set does not go around the queue"},
	{name: "the failures that a JobSet's earlier round is spared", removal: []edit{
		{file: "internal/kinds/batchjob/share.go", old: "p.Gang.Outdates(pod)", new: "false"},
	}, scenario: "a take-back spends no restart, even where a pod fails because its peers have gone"},
}
