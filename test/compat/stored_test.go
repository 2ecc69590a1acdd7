package compat

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/test/script"
	"muster.dev/muster/test/sim"
)

// recording has what commit a0f4d00 wrote, and the script that had it do so.
const recording = "testdata/a0f4d00/"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestARecordedHistoryIsClean(t *testing.T) {
	history := recordedHistory(t)
	if len(history.Writes) != 282 || len(history.Faults) != 21 || !history.End.Settled {
		t.Errorf("read %d writes, %d faults and the end %v", len(history.Writes), len(history.Faults), history.End)
	}
	if found := audit.Judge(history); len(found) > 0 {
		t.Error(audit.Report(history, found))
	}
}

// A history would also be clean if the auditor no longer recognised its jobs. So each job's pods get twins here.
func TestEachJobOfARecordedHistoryIsJudged(t *testing.T) {
	for _, job := range []string{"plain", "indexed", "queued", "train", "bench"} {
		history := recordedHistory(t)
		var doubled []*audit.Write
		for _, w := range history.Writes {
			doubled = append(doubled, w)
			owner := metav1.GetControllerOf(w.Object)
			if w.Resource == plan.Pods.Resource && owner != nil && owner.Name == job {
				doubled = append(doubled, twinOf(*w))
			}
		}
		history.Writes = doubled
		if !slices.ContainsFunc(audit.Judge(history), audit.Finding.Broken) {
			t.Errorf("the surplus pods of %s break no promise", job)
		}
	}
}

func twinOf(w audit.Write) *audit.Write {
	w.Object = w.Object.DeepCopyObject().(plan.Object)
	w.Object.SetName(w.Object.GetName() + "-twin")
	w.Object.SetUID(w.Object.GetUID() + "-twin")
	return &w
}

func TestRecordedJobsRunToTheirEnd(t *testing.T) {
	scenarios, err := script.Load("testdata/upgrade.txt")
	check(t, err)
	objects := recordedObjects(t)
	upgradedAt := recordedHistory(t).End.At
	for _, scenario := range scenarios {
		t.Run(scenario.Name, func(t *testing.T) {
			world := sim.NewFrom(objects, metav1.NamespaceDefault, upgradedAt)
			world.Trace = t.Logf
			check(t, world.Play(scenario.Lines))
		})
	}
}

func recordedHistory(t *testing.T) *audit.History {
	compressed, err := os.ReadFile(recording + "history.jsonl.gz")
	check(t, err)
	lines, err := gzip.NewReader(bytes.NewReader(compressed))
	check(t, err)
	history, err := audit.Load(lines)
	check(t, err)
	return history
}

func recordedObjects(t *testing.T) (objects []script.Found) {
	resources := slices.Concat(audit.Resources, []*plan.Resource{
		plan.Namespaces.Resource,
		plan.Budgets.Resource,
		plan.Services.Resource,
		plan.ConfigMaps.Resource,
		plan.NetworkPolicies.Resource,
	})
	lines, err := os.ReadFile(recording + "objects.jsonl")
	check(t, err)
	for line := range bytes.Lines(lines) {
		var head metav1.TypeMeta
		check(t, json.Unmarshal(line, &head))
		i := slices.IndexFunc(resources, func(r *plan.Resource) bool {
			return r.GroupVersionKind == head.GroupVersionKind()
		})
		obj := resources[i].New()
		check(t, json.Unmarshal(line, obj))
		objects = append(objects, script.Found{Ref: resources[i].Ref(obj), Object: obj})
	}
	return objects
}
