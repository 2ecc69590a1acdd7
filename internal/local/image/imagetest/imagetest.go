// Package imagetest makes images in code for tests, and serves them from a registry on loopback.
package imagetest

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// Entry is one of a layer.
type Entry struct {
	tar.Header
	Content string
}

// File returns a file of root's that everyone can read.
func File(name, content string) Entry {
	header := tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: int64(len(content))}
	return Entry{Header: header, Content: content}
}

// Dir returns a folder of root's.
func Dir(name string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755}}
}

// Symlink returns a symbolic link.
func Symlink(name, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target, Mode: 0o777}}
}

// HardLink returns a second name for a file.
func HardLink(name, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: target, Mode: 0o644}}
}

// WithMode returns the entry with other permissions.
func (e Entry) WithMode(mode int64) Entry {
	e.Mode = mode
	return e
}

// WithOwner returns the entry with another user and group.
func (e Entry) WithOwner(uid, gid int) Entry {
	e.Uid = uid
	e.Gid = gid
	return e
}

// Programs returns some of this machine's programs in /bin, with the libraries that they load.
func Programs(t testing.TB, names ...string) []Entry {
	var entries []Entry
	sources := map[string]string{}
	for _, name := range names {
		path, err := exec.LookPath(name)
		check(t, err)
		sources["/bin/"+name] = path
		// It fails for a static program, which loads none.
		loaded, _ := exec.Command("ldd", path).Output()
		for _, library := range regexp.MustCompile(`/\S+`).FindAllString(string(loaded), -1) {
			sources[library] = library
		}
	}
	for target, source := range sources {
		content, err := os.ReadFile(filepath.Clean(source))
		check(t, err)
		entries = append(entries, File(target[1:], string(content)).WithMode(0o755))
	}
	return entries
}

// Layer returns a layer, which is compressed with gzip unless an option says otherwise.
func Layer(t testing.TB, entries []Entry, options ...tarball.LayerOption) v1.Layer {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, entry := range entries {
		check(t, writer.WriteHeader(&entry.Header))
		_, err := io.WriteString(writer, entry.Content)
		check(t, err)
	}
	check(t, writer.Close())
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, append(options, tarball.WithCompressedCaching)...)
	check(t, err)
	return layer
}

// Image returns an image for this machine.
func Image(t testing.TB, config v1.Config, layers ...v1.Layer) v1.Image {
	return ImageFor(t, runtime.GOARCH, config, layers...)
}

// ImageFor returns an image for Linux on an architecture.
func ImageFor(t testing.TB, architecture string, config v1.Config, layers ...v1.Layer) v1.Image {
	file := &v1.ConfigFile{OS: "linux", Architecture: architecture, Config: config, RootFS: v1.RootFS{Type: "layers"}}
	image, err := mutate.ConfigFile(empty.Image, file)
	check(t, err)
	image, err = mutate.AppendLayers(image, layers...)
	check(t, err)
	return image
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
