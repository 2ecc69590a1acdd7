package main

import "slices"

// defence is something in the source that a promise rests on.
type defence struct {
	name string
	// removal takes it out.
	removal []edit
	// scenario is the one in test/sim/testdata that must then fail.
	scenario string
}

type edit struct{ file, old, new string }

var defences = slices.Concat(ofJobsAndGangs, ofEvictions, ofPodGroups, ofTopology, ofAutoscaling, ofParents, ofDevices)

var ofJobsAndGangs = []defence{
	{name: "fixed names", removal: []edit{
		{
			file: "internal/kinds/batchjob/pod.go",
			old:  "Name: key.Name,",
			new:  "Name: key.Name + nextSuffix(),",
		},
		{
			file: "internal/kinds/batchjob/pod.go",
			old:  " && podKey(job, serial(n), indexOf(job, pod)).Name == pod.Name\n}",
			new:  "\n}\nvar made int\nfunc nextSuffix() string { made++; return strconv.Itoa(made) }",
		},
	}, scenario: "a create that lands after its timeout makes no surplus pod"},
	{name: "preconditions", removal: []edit{
		{file: "internal/core/plan/effect.go", old: "e.Requires.ResourceVersion = seen.GetResourceVersion()", new: ""},
		{
			file: "internal/core/plan/effect.go",
			old:  "effect.Object = edited",
			new:  `effect.Object = edited.DeepCopyObject().(Object); effect.Object.SetResourceVersion("")`,
		},
	}, scenario: "a deposed leader's status write cannot undo its successor's"},
	{name: "the overlay", removal: []edit{
		{
			file: "internal/core/engine/store.go",
			old:  "if !newer(obj.GetResourceVersion(), s.reached) {",
			new:  "if true {",
		},
	}, scenario: "a pod that the watch has yet to show is not created twice"},
	{name: "verdict before deletes", removal: []edit{
		{
			file: "internal/kinds/batchjob/pass.go",
			old:  "p.Plan.Then(p.Prerequisites...)",
			new: `p.Plan.Then(p.Prerequisites...)
			var others []plan.Effect
			for _, action := range p.Actions {
				if action.Verb == plan.Delete { p.Plan.Then(action) } else { others = append(others, action) }
			}
			p.Actions = others`,
		},
	}, scenario: "a met success policy survives a status conflict"},
	{name: "requeue on conflict", removal: []edit{
		{
			file: "internal/core/engine/engine.go",
			old:  "	case err != nil:\n",
			new: "case len(state.failures) > 0 && state.failures[0].Outcome == plan.Conflicted:\n" +
				"case err != nil:",
		},
	}, scenario: "a conflict on the quota does not leave a Job idle"},
	{name: "the start-up barrier", removal: []edit{
		{
			file: "internal/core/engine/api.go",
			old:  `options.ResourceVersion = ""`,
			new:  "",
		},
	}, scenario: "a new leader does not act on a stale list"},
	{name: "seats that count as taken", removal: []edit{
		{file: "internal/schedule/admission/survey.go", old: "if !occupied[i] {", new: "if false && !occupied[i] {"},
	}, scenario: "a dependsOn job with a slow first stage keeps its room"},
	{name: "the wait for all pods of a stage", removal: []edit{
		{
			file: "internal/schedule/gang/roster.go",
			old:  "s.Created() < s.Needed.Len()",
			new:  "s.Created() < 1",
		},
	}, scenario: "a ResourceQuota that admission has yet to see starts no pod"},
	{name: "the fence after a placement of unknown outcome", removal: []edit{
		{file: "internal/schedule/admission/fence.go", old: "failed.Outcome == plan.Unknown ||", new: ""},
	}, scenario: "a late placement conflicts although its gang's cause has not changed"},
	{name: "a new leader's fence on waiting Gangs", removal: []edit{
		{file: "internal/schedule/gang/fence.go", old: "g.Annotations[leaderAnnotation] == leader", new: "true"},
	}, scenario: "an old leader's late placement conflicts although its gang's cause has not changed"},
	{name: "the fence on a Gang before a pin", removal: []edit{
		{
			file: "internal/schedule/admission/gang_controller.go",
			old:  "p.result.Then(gang.Fence(plan.Gangs.Resource, p.Gang))",
			new:  "",
		},
	}, scenario: "no pod is pinned to a seat that went unseen"},
	{name: "the fence on a pod before its seat goes", removal: []edit{
		{file: "internal/schedule/admission/vacate.go", old: "tracking.Gated(pod) && set.Ungated", new: "false"},
	}, scenario: "a pin that lands after its seat went starts no pod"},
	{name: "the finalizer of a Gang", removal: []edit{
		{file: "internal/schedule/gang/request.go", old: "Finalizers: []string{tracking.Finalizer},", new: ""},
	}, scenario: "a pin that lands after its Gang was deleted starts no pod"},
	{name: "the live read before a take-back", removal: []edit{
		{
			file: "internal/schedule/admission/deadline.go",
			old:  "p.fences = append(p.fences, plan.Pods.Confirm(pod).IfUnchanged(pod))",
			new:  "",
		},
	}, scenario: "a gang that was bound behind a lagging watch is not taken back"},
	{name: "the live read before a guard counts", removal: []edit{
		{file: "internal/kinds/podguard/post.go", old: "p.confirm(nodeRef(at.node.Name))", new: ""},
	}, scenario: "a stale node cache does not put a counted guard back on a drained node"},
}
