package kustomize

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/yamlfile"
)

const twoJobs = `apiVersion: batch/v1
kind: Job
metadata:
  name: second
---
apiVersion: batch/v1
kind: Job
metadata:
  name: first
`

// buildOverlay lays files over a base with two jobs and an overlay, and builds the overlay.
func buildOverlay(t *testing.T, changed map[string]string) ([]manifest.Object, []manifest.Obstacle, error) {
	t.Chdir(t.TempDir())
	usual := map[string]string{
		"base/kustomization.yaml": "resources: [jobs.yaml]\n",
		"base/jobs.yaml":          twoJobs,
		"ci/kustomization.yaml":   "resources: [../base]\n",
	}
	for _, files := range []map[string]string{usual, changed} {
		for name, text := range files {
			err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600))
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	return Build("ci")
}

func TestObjectsKeepTheirOrderAndNameTheirFiles(t *testing.T) {
	const overlay = `resources: [../base]
namePrefix: ci-
configMapGenerator: [{name: data, files: [template.yaml], options: {disableNameSuffixHash: true}}]
`
	const template = "{{ not: yaml\r\n"
	windows, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().
		String(strings.ReplaceAll(twoJobs, "\n", "\r\n"))
	for _, jobs := range []string{twoJobs, "\ufeff" + twoJobs, windows} {
		files := map[string]string{"ci/kustomization.yaml": overlay, "ci/template.yaml": template}
		files["base/jobs.yaml"] = jobs
		objects, obstacles, err := buildOverlay(t, files)
		if err != nil || len(obstacles) > 0 {
			t.Fatal(obstacles, err)
		}
		var got []string
		for _, obj := range objects {
			got = append(got, fmt.Sprint(obj.Place, ": ", obj.Object["metadata"], obj.Object["data"]))
		}
		want := []string{
			"base/jobs.yaml, built by -k ci: map[name:ci-second] <nil>",
			"base/jobs.yaml, built by -k ci: map[name:ci-first] <nil>",
			"ci/kustomization.yaml, built by -k ci: map[name:ci-data] map[template.yaml:" + template + "]",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAKustomizationsOwnOrderAndOriginsHold(t *testing.T) {
	const overlay = "resources: [../base]\nsortOptions: {order: legacy}\nbuildMetadata: [originAnnotations]\n"
	objects, obstacles, err := buildOverlay(t, map[string]string{"ci/kustomization.yaml": overlay})
	if err != nil || len(obstacles) > 0 {
		t.Fatal(obstacles, err)
	}
	const want = "map[annotations:map[config.kubernetes.io/origin:path: ../base/jobs.yaml\n] name:first]"
	if got := fmt.Sprint(objects[0].Object["metadata"]); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFailureNamesItsPlace(t *testing.T) {
	for _, test := range []struct{ file, text, want string }{
		{file: "base/jobs.yaml", text: twoJobs + "\tlabels: {}\n", want: "base/jobs.yaml:10, document 2: invalid YAML"},
		{file: "base/jobs.yaml", text: twoJobs + "  name: again\n", want: "base/jobs.yaml:10, document 2: invalid"},
		{file: "base/jobs.yaml", text: "{apiVersion: batch/v1, kind: Job}", want: "jobs.yaml': missing metadata.name"},
		{file: "base/kustomization.yaml", text: "resources: [lost.yaml]", want: "base/lost.yaml"},
		{file: "ci/kustomization.yaml", text: "resources: [a\n", want: "ci/kustomization.yaml:1, document 1: invalid"},
		{file: "ci/kustomization.yaml", text: "resourses: [../base]", want: `unknown field "resourses"`},
		{file: "ci/kustomization.yaml", text: "", want: "ci: kustomize cannot build this: kustomization.yaml is empty"},
	} {
		objects, obstacles, err := buildOverlay(t, map[string]string{test.file: test.text})
		if err != nil || len(objects) > 0 || !strings.Contains(fmt.Sprint(obstacles), test.want) {
			t.Errorf("%q: got %v and %v, want %q", test.text, obstacles, err, test.want)
		}
	}
	for _, path := range []string{"absent", ".", "base/jobs.yaml"} {
		if _, obstacles, _ := Build(path); !strings.Contains(fmt.Sprint(obstacles), path+": this is no folder with") {
			t.Errorf("%s: got %v", path, obstacles)
		}
	}
}

func TestAliasesCountTowardsTheLimit(t *testing.T) {
	doubling := twoJobs + "a0: &a0 x\n"
	for i := 1; i < 100; i++ {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	_, _, err := buildOverlay(t, map[string]string{"base/jobs.yaml": doubling})
	if !errors.Is(err, yamlfile.ErrTooLarge) || !strings.HasPrefix(err.Error(), "base/jobs.yaml: ") {
		t.Errorf("got %v", err)
	}
}
