package manifest

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"muster.dev/muster/internal/yamlfile"
)

const clean = `apiVersion: v1
kind: ConfigMap
metadata:
  name: first
data:
  script: |
    echo "größe"
    ---
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: second
`

func read(t *testing.T, text string) (contents []map[string]any, problems string) {
	t.Helper()
	objects, obstacles, err := Read([]string{"-"}, false, strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	for _, obj := range objects {
		contents = append(contents, obj.Object)
	}
	for _, obstacle := range obstacles {
		problems += obstacle.String() + "\n"
	}
	return contents, problems
}

func TestFilesAsPeopleSaveThemReadLikeCleanOnes(t *testing.T) {
	const (
		first = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "first"}, ` +
			`"data": {"script": "echo \"größe\"\n---\n"}}`
		second = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "second"}}`
	)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	want, _ := read(t, clean)
	if len(want) != 2 {
		t.Fatalf("the clean file has %d objects, want 2", len(want))
	}
	for name, text := range map[string]string{
		"byte order mark":  "\uFEFF" + clean,
		"UTF-16":           utf16,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"no final newline": strings.TrimSuffix(clean, "\n"),
		"empty documents":  "---\n# note\n--- # note\n" + clean + "---\n\n---",
		"directive":        "%YAML 1.1\n---\n" + clean + "...\n",
		"stream of JSON":   first + "\n\t" + second,
		"List":             `{"apiVersion": "v1", "kind": "List", "items": [` + first + "," + second + "]}",
		"flow style":       first + "\n--- {apiVersion: v1, kind: ConfigMap, metadata: {name: second,},}",
	} {
		got, problems := read(t, text)
		if diff := cmp.Diff(want, got); diff != "" || problems != "" {
			t.Errorf("%s: %s%s", name, problems, diff)
		}
	}
}

func TestObstaclesNameCauseAndPlace(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{
			text: "metadata:\n  name: a\n\tlabels: {}",
			want: "standard input:17, document 3: invalid YAML: the line is indented with a tab",
		},
		{
			text: "kind: Job\nkind: Pod",
			want: `standard input:16, document 3: invalid YAML: mapping key "kind" already defined at line 15`,
		},
		{
			text: "kind: Job\nmetadata: name: a",
			want: "standard input:16, document 3: invalid YAML: mapping values are not allowed in this context",
		},
		{
			text: "spec:\n  a:\n    b: 1\n    c: 1\n   d: 1",
			want: "standard input:19, document 3: invalid YAML: did not find expected key",
		},
		{
			text: "kind: Job\nspec: *x",
			want: "standard input:16, document 3: invalid YAML: unknown anchor 'x'",
		},
		{
			text: "kind: Job\nspec: \x01",
			want: "standard input, document 3: invalid YAML: control characters",
		},
		{
			text: "just words",
			want: "standard input:15, document 3: this is not a Kubernetes object",
		},
		{
			text: "{apiVersion: v1, kind: List, items: [{kind: Pod}]}",
			want: "document 3, items[0] (Pod): apiVersion: is missing",
		},
		{
			text: "{apiVersion: v1, kind: Pod, metadata: {name: 2024}}",
			want: "(Pod): metadata.name: is missing, or is not text",
		},
	} {
		objects, problems := read(t, clean+"---\n"+test.text)
		if len(objects) != 2 || !strings.Contains(problems, test.want) {
			t.Errorf("%q gave %d objects and %q, want 2 and %q", test.text, len(objects), problems, test.want)
		}
	}
}

func TestFoldersAreEnteredOnlyWhenAsked(t *testing.T) {
	dir := t.TempDir()
	err := os.Mkdir(filepath.Join(dir, "inner"), 0o700)
	for _, name := range []string{"a.yaml", "notes.txt", "inner/b.YML"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(clean), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	for recursive, want := range map[bool]int{false: 2, true: 4} {
		objects, obstacles, err := Read([]string{dir}, recursive, nil)
		if len(objects) != want || len(obstacles) > 0 || err != nil {
			t.Errorf("recursive %t: got %d objects, %v and %v; want %d", recursive, len(objects), obstacles, err, want)
		}
	}
}

type endless struct{}

func (endless) Read(data []byte) (int, error) { return len(data), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	if _, _, err := Read([]string{"-"}, false, io.Reader(endless{})); !errors.Is(err, yamlfile.ErrTooLarge) {
		t.Errorf("got %v, want %v", err, yamlfile.ErrTooLarge)
	}
}
