package audit_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/test/model"
	"muster.dev/muster/test/script"
)

// play returns the history of a script. "pod NAME [INDEX]" makes a held pod of the Job a, and $NAME is a pod's UID.
func play(t *testing.T, lines []script.Line) *audit.History {
	server := model.New(time.Now)
	stage := script.NewStage(server.As("test"), "test", time.Now)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: stage.Namespace}}
	if _, err := stage.API.Create(t.Context(), plan.Namespaces.Ref(namespace), namespace); err != nil {
		t.Fatal(err)
	}
	server.Changes()
	h := &audit.History{End: audit.End{At: time.Now(), Settled: true}}
	for _, line := range lines {
		if line.Command == "pod" {
			line = script.Parse(
				fmt.Sprintf(
					`create Pod/%s {metadata: {finalizers: [muster.dev/tracking], annotations: {batch.kubernetes.io/job-completion-index: %q},
				ownerReferences: [{apiVersion: batch/v1, kind: Job, name: a, uid: %s, controller: true}]}}`,
					line.Word(0),
					line.Word(1),
					stage.Get(plan.Jobs.Resource, "a").GetUID(),
				),
			)
		}
		line.Body = os.Expand(
			line.Body,
			func(name string) string { return string(stage.Get(plan.Pods.Resource, name).GetUID()) },
		)
		if err := stage.Do(t.Context(), line); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		for _, w := range server.Changes() {
			w.ByController = true
			h.Writes = append(h.Writes, w)
		}
	}
	return h
}

func TestEachMisdeedIsFoundAlsoInASavedHistory(t *testing.T) {
	scenarios, err := script.Load("testdata/misdeeds.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, scenario := range scenarios {
		t.Run(scenario.Name, func(t *testing.T) {
			h := play(t, scenario.Lines)
			found := audit.Judge(h)
			if !slices.ContainsFunc(
				found,
				func(f audit.Finding) bool { return string(f.Rule)+": "+f.Message == scenario.Name },
			) {
				t.Fatalf("the auditor found %v", found)
			}
			var file bytes.Buffer
			if err := h.Save(&file); err != nil {
				t.Fatal(err)
			}
			// As Windows would save it.
			loaded, err := audit.Load(strings.NewReader("\ufeff" + strings.ReplaceAll(file.String(), "\n", "\r\n")))
			if err != nil {
				t.Fatal(err)
			}
			if got, want := audit.Report(loaded, audit.Judge(loaded)), audit.Report(h, found); got != want {
				t.Fatalf("the saved history gives:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}

func TestABadFileIsRefusedWithItsLine(t *testing.T) {
	const header = `{"format":"muster-history","version":1}` + "\n"
	for text, want := range map[string]string{
		"":          "line 1: this is not a history",
		"kind: Job": "line 1: this is not a history",
		`{"format":"muster-history","version":2}`: "needs a later release",
		header:                                   "line 1: the history is cut off",
		header + `{"write":`:                     "line 2: unexpected end",
		header + `{"write":{"resource":"cats"}}`: `line 2: this release does not audit "cats"`,
		header + `{"end":{}}` + "\n" + header:    "line 3: there is more after the end",
	} {
		if _, err := audit.Load(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
