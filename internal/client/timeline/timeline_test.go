package timeline

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/verify/audit"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

type historyBuilder struct {
	audit.History
	// job owns all that is written but itself. It is train by default.
	job string
}

func (h *historyBuilder) last() plan.Object { return h.Writes[len(h.Writes)-1].Object }

// write takes the fields of an object as YAML, and adds one that has none.
func (h *historyBuilder) write(second float64, resource *plan.Resource, name, fields string) {
	job := "train"
	if h.job != "" {
		job = h.job
	}
	owners := "[{uid: " + job + ", controller: true}]"
	if name == job {
		owners = "[]"
	}
	obj := resource.New()
	const metadata = `{namespace: default, name: %s, uid: %[1]s, resourceVersion: "%d", ownerReferences: %s}`
	text := fmt.Sprintf("{metadata: "+metadata+", %s}", name, len(h.Writes)+1, owners, fields)
	runtime.Must(yaml.UnmarshalStrict([]byte(text), obj))
	h.End.At = epoch.Add(time.Duration(second * float64(time.Second)))
	change := audit.Modified
	if fields == "" {
		change = audit.Added
	}
	h.Writes = append(h.Writes, &audit.Write{At: h.End.At, Change: change, Resource: resource, Object: obj})
}

func TestBarsAndMarksFollowTheWrites(t *testing.T) {
	var h historyBuilder
	h.write(0, plan.Nodes.Resource, "node-1", "")
	h.write(10, plan.VolcanoJobs.Resource, "train", "")
	h.write(11, plan.Gangs.Resource, "gang", "spec: {queue: q, size: 2}, status: {message: needs room}")
	h.write(12, plan.Gangs.Resource, "gang", `spec: {queue: q, size: 2}, status: {placedAt: "2026-01-01T00:00:12Z"}`)
	h.write(12, plan.Pods.Resource, "crashes", "")
	h.write(12, plan.Pods.Resource, "waits", "")
	h.write(13, plan.Pods.Resource, "crashes", "status: {phase: Running}")
	h.write(
		14,
		plan.Pods.Resource,
		"crashes",
		"status: {phase: Running, containerStatuses: [{name: c, restartCount: 1}]}",
	)
	h.write(15, plan.Pods.Resource, "crashes", "status: {phase: Failed}")
	h.write(16, plan.VolcanoJobs.Resource, "train", "status: {retryCount: 1}")

	got := from(&h.History)
	want := []bar{
		{Name: "vcjob/train", Created: 0, Started: 3, Ended: 6, Outcome: unfinished, Marks: []mark{
			{At: 2, Type: admission, Text: "Gang of 2 admitted from the queue q. Until then: needs room"},
			{At: 6, Type: restart, Text: "Retry 1. Before it, pod crashes failed"},
		}},
		{
			Name:    "crashes",
			Created: 2,
			Started: 3,
			Ended:   5,
			Outcome: failed,
			Marks:   []mark{{At: 4, Type: restart, Text: "Restart 1 of container c in pod crashes"}},
		},
		{Name: "waits", Created: 2, Started: 6, Ended: 6, Outcome: unfinished},
	}
	bars := []bar{got.Jobs[0].bar, got.Pods[0].bar, got.Pods[1].bar}
	if diff := cmp.Diff(
		want,
		bars,
		cmpopts.IgnoreFields(bar{}, "Facts", "WaitCause", "Broken", "started"),
	); diff != "" {
		t.Error(diff)
	}
}
