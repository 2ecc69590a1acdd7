//go:build release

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

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func TestImage(t *testing.T) {
	needLinux(t)
	index := buildArchive(t, "../..")
	image := must(index.Image(onlyEntry(t, index)))(t)
	run(t, t.TempDir(), "--leader-elect", unpack(t, image), "--help")
}

func TestAnArchiveOfTwoPlatforms(t *testing.T) {
	needLinux(t)
	top := buildArchive(t, cloneWithSmallController(t), "-arch", "amd64,arm64", "-version", releaseTag)
	wantBothPlatforms(t, must(top.ImageIndex(onlyEntry(t, top)))(t))
}

func TestTheImageBuilderRefusesBadFlags(t *testing.T) {
	builder := filepath.Join(t.TempDir(), "image")
	run(t, "../..", "", "go", "build", "-o", builder, "./deploy/image")
	for flags, want := range map[string]string{
		"-push 127.0.0.1:1/muster":         "-push must be REGISTRY/REPOSITORY:TAG",
		"-push 127.0.0.1:1/muster:v1 -o x": "not both",
		"-arch amd64,":                     "-arch has an empty name",
		"-arch x86":                        "compile the controller for linux/x86",
	} {
		cmd := exec.CommandContext(t.Context(), builder, strings.Fields(flags)...)
		cmd.Dir = "../.."
		if output, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
			t.Errorf("%s ended with %v, and should print %q:\n%s", flags, err, want, output)
		}
	}
}

func needLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the image's program is for Linux")
	}
}

// cloneWithSmallController has a controller that only prints its version. The real one takes minutes to compile for
// each platform.
func cloneWithSmallController(t *testing.T) string {
	const program = `package main
import "muster.dev/muster/internal/version"
func main() { println(version.Muster()) }`
	source := clone(t)
	check(t, os.WriteFile(filepath.Join(source, "cmd/muster-controller/main.go"), []byte(program), 0o600))
	return source
}

func buildArchive(t *testing.T, source string, flags ...string) v1.ImageIndex {
	blobs := t.TempDir()
	archive := filepath.Join(t.TempDir(), "image.tar")
	run(t, source, "", append([]string{"go", "run", "./deploy/image", "-o", archive}, flags...)...)
	run(t, blobs, "", "tar", "xf", archive)
	return must(layout.ImageIndexFromPath(blobs))(t)
}

func onlyEntry(t *testing.T, index v1.ImageIndex) v1.Hash {
	entries := must(index.IndexManifest())(t).Manifests
	if len(entries) != 1 {
		t.Fatalf("the archive has the entries %v", entries)
	}
	return entries[0].Digest
}

// unpack checks an image, and returns the path of its entrypoint.
func unpack(t *testing.T, image v1.Image) string {
	check(t, validate.Image(image))
	root := t.TempDir()
	files := tar.NewReader(mutate.Extract(image))
	for header, err := files.Next(); err != io.EOF; header, err = files.Next() {
		path := filepath.Join(root, filepath.Base(must(header, err)(t).Name))
		check(t, os.WriteFile(path, must(io.ReadAll(files))(t), header.FileInfo().Mode()))
	}
	config := must(image.ConfigFile())(t)
	entrypoint := filepath.Join(root, config.Config.Entrypoint[0])
	program := must(elf.Open(entrypoint))(t)
	defer func() { check(t, program.Close()) }()
	// The image has no loader and no libraries.
	if program.Section(".interp") != nil {
		t.Error("the program is linked dynamically")
	}
	machines := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}
	if program.Machine != machines[config.Architecture] {
		t.Errorf("the image for %s has a program for %s", config.Architecture, program.Machine)
	}
	return entrypoint
}

// wantBothPlatforms is for images of the small controller.
func wantBothPlatforms(t *testing.T, index v1.ImageIndex) {
	var platforms []string
	for _, entry := range must(index.IndexManifest())(t).Manifests {
		image := must(index.Image(entry.Digest))(t)
		platform := must(image.ConfigFile())(t).Platform()
		if entry.Platform == nil || !entry.Platform.Equals(*platform) {
			t.Errorf("the index lists the image for %s under %v", platform, entry.Platform)
		}
		platforms = append(platforms, platform.String())
		entrypoint := unpack(t, image)
		if platform.Architecture == runtime.GOARCH {
			run(t, t.TempDir(), releaseTag+"\n", entrypoint)
		}
	}
	if got := strings.Join(platforms, " "); got != "linux/amd64 linux/arm64" {
		t.Errorf("the platforms are %q", got)
	}
}
