//go:build release

// Package release tests what users are given. It builds with the flags of a release, and needs git, goreleaser,
// helm, promtool and actionlint.
package release

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run wants a command to succeed, and to print a text.
func run(t *testing.T, dir, want string, command ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(output), want) {
		t.Fatalf("%v ended with %v, and should print %q:\n%s", command, err, want, output)
	}
}

// clone has what is committed.
func clone(t *testing.T) string {
	dir := t.TempDir()
	run(t, dir, "", "git", "clone", "file://"+must(filepath.Abs("../.."))(t), ".")
	return dir
}

func runExample(t *testing.T, muster, examples string) {
	run(t, t.TempDir(), "Job hello: Complete", muster, "run", "--trust", filepath.Join(examples, "hello.yaml"))
}

func TestGoInstall(t *testing.T) {
	source := clone(t)
	bin := t.TempDir()
	t.Setenv("GOBIN", bin)
	run(t, source, "", "go", "install", "./cmd/...")
	runExample(t, filepath.Join(bin, "muster"), filepath.Join(source, "examples"))
}

func TestArchive(t *testing.T) {
	source := clone(t)
	unpacked := t.TempDir()
	target := runtime.GOOS + "_" + runtime.GOARCH
	// Each further target would be another build of Kubernetes.
	run(t, source, "", "sed", "-i.all", `s/&targets .*/\&targets [`+target+"]/", ".goreleaser.yaml")
	publish := stepOf(t, "binaries")
	publish.Run += " --snapshot"
	publish.execute(t, source)
	archives := must(filepath.Glob(filepath.Join(source, "dist", "*"+target+".tar.gz")))(t)
	if len(archives) != 1 {
		t.Fatalf("the archives are %v", archives)
	}
	run(t, unpacked, "", "tar", "xzf", archives[0])
	run(t, unpacked, releaseTag+"-SNAPSHOT", "./muster", "version")
	runExample(t, filepath.Join(unpacked, "muster"), filepath.Join(unpacked, "examples"))
}
