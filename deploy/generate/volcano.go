package main

import (
	"fmt"

	"muster.dev/muster/internal/kinds/cronjob"
)

// The API server takes a rule only if it can bound the rule's cost, so these lists need a limit.
const (
	maxTasks    int64 = 128
	maxVolumes  int64 = 64
	maxPolicies int64 = 64
)

// same is a rule that two objects agree on a field. It avoids CEL's optionals, whose cost the server cannot bound.
func same(a, b, field string) string {
	const format = "has(%[1]s.%[3]s) == has(%[2]s.%[3]s) && (!has(%[1]s.%[3]s) || %[1]s.%[3]s == %[2]s.%[3]s)"
	return fmt.Sprintf(format, a, b, field)
}

func addJobRules(job *schema) {
	job.Required = []string{"spec"}
	addRule(job, "size(self.metadata.name) <= 63", "the name may have at most 63 characters")
	at(job, "spec", addSpecRules)
}

func addSpecRules(spec *schema) {
	spec.Required = []string{"tasks"}
	const size = "self.tasks.map(t, (has(t.replicas) ? t.replicas : 0)).sum()"
	const minimumFits = "!has(self.minAvailable) || self.minAvailable <= " + size
	addRule(spec, minimumFits, "minAvailable is above the sum of the tasks' replicas")
	// Templates, policies and volumes stay mutable, because a Go client respells them when it writes them back.
	for _, name := range []string{"queue", "schedulerName", "minSuccess", "plugins", "ttlSecondsAfterFinished"} {
		addRule(spec, same("self", "oldSelf", name), name+" cannot be changed")
	}
	at(spec, "runningEstimate", duration)
	at(spec, "policies", addPolicyRules)
	at(spec, "volumes", addVolumeRules)
	at(spec, "tasks", addTaskListRules)
}

func addVolumeRules(volumes *schema) {
	volumes.MaxItems = new(maxVolumes)
	const hasClaim = "has(self.volumeClaimName) || has(self.volumeClaim)"
	addRule(volumes.Items.Schema, hasClaim, "a volume needs volumeClaimName or volumeClaim")
}

func addTaskListRules(tasks *schema) {
	tasks.MaxItems = new(maxTasks)
	const uniqueNames = "self.all(a, !has(a.name) || self.exists_one(b, has(b.name) && b.name == a.name))"
	addRule(tasks, uniqueNames, "two tasks have the same name")
	for _, name := range []string{"name", "maxRetry", "dependsOn", "partitionPolicy"} {
		unchanged := "size(self) == size(oldSelf) && self.all(i, t, " + same("t", "oldSelf[i]", name) + ")"
		addRule(tasks, unchanged, "tasks cannot be added or removed, and their "+name+" cannot be changed")
	}
	at(tasks, "*", addTaskRules)
}

func addTaskRules(task *schema) {
	const minimumFits = "!has(self.minAvailable) || self.minAvailable <= self.?replicas.orValue(0)"
	addRule(task, minimumFits, "minAvailable is above replicas")
	const partitioned = "self.partitionPolicy.totalPartitions * self.partitionPolicy.partitionSize"
	const wholePartitions = "!has(self.partitionPolicy) || self.?replicas.orValue(0) == " + partitioned
	addRule(task, wholePartitions, "replicas must be totalPartitions times partitionSize")
	at(task, "policies", addPolicyRules)
}

func addPolicyRules(policies *schema) {
	policies.MaxItems = new(maxPolicies)
	policy := policies.Items.Schema
	const hasEvents = "(has(self.event) || (has(self.events) && size(self.events) > 0))"
	addRule(policy, hasEvents+" != has(self.exitCode)", "a policy needs either events or an exitCode")
	addRule(policy, "self.?exitCode.orValue(1) != 0", "exitCode cannot be 0")
	at(policy, "timeout", duration)
}

func addCronJobRules(cron *schema) {
	cron.Required = []string{"spec"}
	const limit = cronjob.MaxNameLength
	message := fmt.Sprintf("the name may have at most %d characters", limit)
	addRule(cron, fmt.Sprint("size(self.metadata.name) <= ", limit), message)
	at(cron, "spec.jobTemplate.spec", addDurationRules)
}

// addDurationRules is for a job's spec within another object. The other rules apply when a job is made from it.
func addDurationRules(spec *schema) {
	for _, path := range []string{"runningEstimate", "policies.*.timeout", "tasks.*.policies.*.timeout"} {
		at(spec, path, duration)
	}
}
