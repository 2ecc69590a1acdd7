package preflight

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"muster.dev/muster/internal/client/manifest"
)

func TestAKeyThatMusterWouldNotReadIsNamed(t *testing.T) {
	object := func(apiVersion, kind string) func(metadata, spec string) string {
		return func(metadata, spec string) string {
			const format = "{apiVersion: %s, kind: %s, metadata: {name: a, %s}, spec: {%s}}"
			return fmt.Sprintf(format, apiVersion, kind, metadata, spec)
		}
	}
	job := object("batch/v1", "Job")
	cron := object("batch/v1", "CronJob")
	volcano := object("batch.volcano.sh/v1alpha1", "Job")
	queue := object("scheduling.volcano.sh/v1beta1", "Queue")
	other := object("v1", "ConfigMap")
	template := func(metadata string) string { return "template: {metadata: {" + metadata + "}}" }
	const queued, meant = "labels: {muster.dev/queue: a}", "Did you mean muster.dev/queue?"
	set := object("jobset.x-k8s.io/v1alpha2", "JobSet")
	loadTest := object("e2etest.grpc.io/v1", "LoadTest")
	step := object("flow.volcano.sh/v1alpha1", "JobTemplate")
	const rack = "{kueue.x-k8s.io/podset-required-topology: rack}"
	const near, meantNear = "annotations: " + rack, "Did you mean kueue.x-k8s.io/podset-required-topology?"
	const moveNear = "Move it to the annotations of a pod template"
	for _, c := range []struct{ text, want string }{
		{text: job("", template(near))},
		{text: job(near, template(near))},
		{text: job("labels: {kueue.x-k8s.io/pod-group-name: a, kueue.x-k8s.io/podset: a}", "")},
		{text: loadTest(near, "")},
		{text: step("", "tasks: [{"+template(near)+"}]")},
		// The set's own rules report these two.
		{text: set(near, "")},
		{text: set("", "replicatedJobs: [{"+template(near)+"}]")},
		{text: job(near, ""), want: moveNear},
		{text: volcano(near, ""), want: moveNear},
		{text: step(near, ""), want: moveNear},
		{text: cron("", "jobTemplate: {metadata: {"+near+"}}"), want: moveNear},
		{text: job("", template("labels: "+rack)), want: moveNear},
		{text: set("labels: "+rack, ""), want: moveNear},
		{text: loadTest("labels: "+rack, ""), want: moveNear},
		{text: job("", template("annotations: {kueue.x-k8s.io/podset-require-topology: a}")), want: meantNear},
		{text: job("", template("annotations: {kueue.k8s.io/podset-required-topology: a}")), want: meantNear},

		{text: job(queued, "")},
		{text: job(queued, template(queued))},
		{text: job("annotations: {muster.dev/ledger: a, cluster.dev/queue: a, queue: a}", "")},
		{text: job("labels: {kueue.x-k8s.io/queue: a, master.io/role: a}", "")},
		{text: job("", template("annotations: {muster.dev/simulate-duration.main: 1s}"))},
		{text: cron("", "jobTemplate: {metadata: {"+queued+"}}")},
		{text: other(queued, "")},
		{text: queue("annotations: {muster.dev/evict: none}", "")},

		{text: job("labels: {muster.dev/qeueu: a}", ""), want: "muster.dev/qeueu: Muster does not know"},
		{text: job("labels: {muster.dev/queu: a}", ""), want: meant},
		{text: job("labels: {muster.io/queue: a}", ""), want: meant},
		{text: job("labels: {musetr.dev/queue: a}", ""), want: meant},
		{text: job("labels: {muster/queue: a}", ""), want: meant},
		{text: job("labels: {muster.dev.queue: a}", ""), want: meant},
		{text: other("labels: {muster.dev/Queue: a}", ""), want: meant},
		{text: queue("annotations: {muster.dev/minruntime: 1m}", ""), want: "mean muster.dev/min-runtime?"},

		{text: job("annotations: {muster.dev/queue: a}", ""), want: "Move it to the labels of a Job"},
		{text: job("", template(queued)), want: "spec.template.metadata.labels.muster.dev/queue: Muster does not read"},
		{text: job("labels: {muster.dev/queue: b}", template(queued)), want: "spec.template.metadata.labels"},
		{text: job("annotations: {muster.dev/simulate-duration: 1s}", ""), want: "of a pod template"},
		{text: cron(queued, ""), want: "Move it"},
		{text: volcano(queued, ""), want: "a Volcano Job has spec.queue"},
		{text: volcano("", "tasks: [{}, {"+template(queued)+"}]"), want: "spec.tasks[1].template.metadata.labels"},
		{text: queue("labels: {muster.dev/evict: none}", ""), want: "Move it to the annotations of a Queue"},
	} {
		objects, obstacles, err := manifest.Read([]string{"-"}, false, strings.NewReader(c.text))
		if err != nil || len(obstacles) > 0 {
			t.Fatal(c.text, obstacles, err)
		}
		got := keyWarnings(objects[0])
		if len(got) != min(1, len(c.want)) || !strings.Contains(fmt.Sprint(got), c.want) {
			t.Errorf("%s: got %q, want %q", c.text, got, c.want)
		}
	}
}

func TestEveryKeyInTheSourceIsListed(t *testing.T) {
	declaration := regexp.MustCompile(`(\w*(?:Annotation|Label)) += "muster\.dev/([\w-]+)"`)
	root := os.DirFS("../..")
	found := 0
	err := fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") {
			return err
		}
		source, err := fs.ReadFile(root, name)
		for _, match := range declaration.FindAllStringSubmatch(string(source), -1) {
			found++
			if _, isSetting := settings[match[2]]; !isSetting && !slices.Contains(records, match[2]) {
				t.Errorf("%s: %s is in neither settings nor records", name, match[1])
			}
		}
		return err
	})
	if err != nil || found < len(records) {
		t.Errorf("found %d keys: %v", found, err)
	}
}
