//go:build release

// Package release tests what users are given. It builds with the flags of a release, and needs git and goreleaser.
package release

import (
	"archive/tar"
	"debug/elf"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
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
	run(t, source, "", "goreleaser", "release", "--snapshot")
	archives := must(filepath.Glob(filepath.Join(source, "dist", "*"+target+".tar.gz")))(t)
	if len(archives) != 1 {
		t.Fatalf("the archives are %v", archives)
	}
	run(t, unpacked, "", "tar", "xzf", archives[0])
	run(t, unpacked, "SNAPSHOT", "./muster", "version")
	runExample(t, filepath.Join(unpacked, "muster"), filepath.Join(unpacked, "examples"))
}

func TestImage(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the image's program is for Linux")
	}
	blobs := t.TempDir()
	root := t.TempDir()
	archive := filepath.Join(t.TempDir(), "image.tar")
	run(t, "../..", "", "go", "run", "./deploy/image", "-o", archive)
	run(t, blobs, "", "tar", "xf", archive)
	index := must(layout.ImageIndexFromPath(blobs))(t)
	image := must(index.Image(must(index.IndexManifest())(t).Manifests[0].Digest))(t)
	if err := validate.Image(image); err != nil {
		t.Fatal(err)
	}
	files := tar.NewReader(mutate.Extract(image))
	for header, err := files.Next(); err != io.EOF; header, err = files.Next() {
		path := filepath.Join(root, filepath.Base(must(header, err)(t).Name))
		if err := os.WriteFile(path, must(io.ReadAll(files))(t), header.FileInfo().Mode()); err != nil {
			t.Fatal(err)
		}
	}
	entrypoint := must(image.ConfigFile())(t).Config.Entrypoint[0]
	run(t, root, "--leader-elect", filepath.Join(root, entrypoint), "--help")
	// The image has no loader and no libraries.
	if program := must(elf.Open(filepath.Join(root, entrypoint)))(t); program.Section(".interp") != nil {
		t.Error("the program is linked dynamically")
	}
}
