package main

// defence is something in the source that a promise rests on.
type defence struct {
	name string
	// removal takes it out.
	removal []edit
	// scenario is the one in test/sim/testdata that must then fail.
	scenario string
}

type edit struct{ file, old, new string }

var defences = []defence{
	{"fixed names", []edit{
		{"internal/kinds/batchjob/pod.go", "Name:            key.Name,", "Name: key.Name + nextSuffix(),"},
		{"internal/kinds/batchjob/pod.go", " && podKey(job, serial(n), indexOf(job, pod)).Name == pod.Name\n}",
			"\n}\nvar made int\nfunc nextSuffix() string { made++; return strconv.Itoa(made) }"},
	}, "a create that lands after its timeout makes no surplus pod"},
	{"preconditions", []edit{
		{"internal/core/plan/effect.go", "e.Requires.ResourceVersion = seen.GetResourceVersion()", ""},
		{"internal/core/plan/effect.go", "effect.Object = edited", `effect.Object = edited.DeepCopyObject().(Object); effect.Object.SetResourceVersion("")`},
	}, "a deposed leader's status write cannot undo its successor's"},
	{"the overlay", []edit{
		{"internal/core/engine/store.go", "if !newer(obj.GetResourceVersion(), s.reached) {", "if true {"},
	}, "a pod that the watch has yet to show is not created twice"},
	{"verdict before deletes", []edit{
		{"internal/kinds/batchjob/pass.go", "p.result.Then(p.confirmations...)", `p.result.Then(p.confirmations...)
			var others []plan.Effect
			for _, action := range p.actions {
				if action.Verb == plan.Delete { p.result.Then(action) } else { others = append(others, action) }
			}
			p.actions = others`},
	}, "a met success policy survives a status conflict"},
	{"requeue on conflict", []edit{
		{"internal/core/engine/engine.go", "	case err != nil:\n", "	case len(trouble.setbacks) > 0 && trouble.setbacks[0].Outcome == plan.Conflicted:\n	case err != nil:\n"},
	}, "a conflict on the quota does not leave a Job idle"},
	{"the start-up barrier", []edit{
		{"internal/core/engine/api.go", `options.ResourceVersion, options.ResourceVersionMatch = "", ""`, ""},
	}, "a new leader does not act on a stale list"},
	{"seats that count as taken", []edit{
		{"internal/schedule/admission/cluster.go", "if len(set.Seats) == 0 {", "if true {"},
	}, "a dependsOn job with a slow first stage keeps its room"},
	{"the wait for all pods of a stage", []edit{
		{"internal/schedule/admission/release.go", "countCreated(s) < s.Needed.Len()", "countCreated(s) < 1"},
	}, "a ResourceQuota that admission has yet to see starts no pod"},
	{"the live read before a guard counts", []edit{
		{"internal/kinds/podguard/pass.go", "p.confirm(nodeRef(at.node.Name))", ""},
	}, "a stale node cache does not put a counted guard back on a drained node"},
}
