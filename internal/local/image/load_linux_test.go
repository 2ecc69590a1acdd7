package image

import (
	"bytes"
	"compress/gzip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/local/image/imagetest"
	"muster.dev/muster/internal/local/profile"
)

func dockerArchive(t *testing.T, tag string, image v1.Image) []byte {
	var archive bytes.Buffer
	check(t, tarball.Write(must(name.NewTag(tag))(t), image, &archive))
	return archive.Bytes()
}

func ociArchiveOf(t *testing.T, annotations map[string]string, image v1.Image) []byte {
	folder := must(layout.Write(t.TempDir(), empty.Index))(t)
	check(t, folder.AppendImage(image, layout.WithAnnotations(annotations)))
	return must(exec.Command("tar", "-C", string(folder), "-cf", "-", ".").Output())(t)
}

func gzipped(t *testing.T, data []byte) []byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	must(writer.Write(data))(t)
	check(t, writer.Close())
	return compressed.Bytes()
}

func load(t *testing.T, store *Store, archive []byte) ([]string, error) {
	path := filepath.Join(t.TempDir(), "saved.tar")
	check(t, os.WriteFile(path, archive, 0o600))
	return store.Load(t.Context(), path)
}

func TestALoadedImageWinsOverItsRegistry(t *testing.T) {
	t.Parallel()
	tag := imagetest.NewRegistry(t).Push("app:latest", version(t, "published"))
	built := version(t, "built")
	const standard = "org.opencontainers.image.ref.name"
	for format, archive := range map[string][]byte{
		"docker":     dockerArchive(t, tag, built),
		"compressed": gzipped(t, dockerArchive(t, tag, built)),
		"OCI":        ociArchiveOf(t, map[string]string{standard: tag}, built),
		"containerd": ociArchiveOf(t, map[string]string{standard: "latest", "io.containerd.image.name": tag}, built),
	} {
		store := newStore(t)
		names := must(load(t, store, archive))(t)
		image := must(store.Pull(t.Context(), profile.ImageRequest{Name: tag, Policy: corev1.PullAlways}))(t)
		files := filesOf(t, image)
		if !slices.Equal(names, []string{tag}) || files["/version"] != "-rw-r--r-- 0:0 built" {
			t.Errorf("%s: %v has %v", format, names, files)
		}
	}
}

func TestPodmansImagesAreFoundWithoutTheirPrefix(t *testing.T) {
	t.Parallel()
	first := newStore(t)
	must(load(t, first, dockerArchive(t, "localhost/app:1", version(t, "built"))))(t)
	later := storeIn(t, first.options.Cache)
	for _, name := range []string{"app:1", "localhost/app:1"} {
		must(later.Pull(t.Context(), profile.ImageRequest{Name: name, Policy: corev1.PullNever}))(t)
	}
}

func TestAFolderGetsTheCommandsThatWriteAnArchive(t *testing.T) {
	t.Parallel()
	_, err := newStore(t).Load(t.Context(), t.TempDir())
	requireError(t, err, "is a directory", "docker save")
}

func TestABadArchiveIsNamedWithTheCause(t *testing.T) {
	t.Parallel()
	whole := dockerArchive(t, "localhost/app:1", imageOf(t, entries{file("a", noise(10000))}))
	for cause, archive := range map[string][]byte{
		"not an archive of images.": nil,
		"is cut short":              whole[:len(whole)/2],
		"not an archive of images,": []byte("apiVersion: batch/v1\n"),
		"no image in it has a name": ociArchiveOf(t, nil, version(t, "a")),
		"only for linux/mips":       dockerArchive(t, "localhost/app:1", imagetest.ImageFor(t, "mips", v1.Config{})),
	} {
		store := newStore(t)
		_, err := load(t, store, archive)
		requireError(t, err, "saved.tar", cause)
		requireEmpty(t, store)
	}
}

func TestATagIsNotTakenForAName(t *testing.T) {
	t.Parallel()
	named := func(text string) []byte {
		return ociArchiveOf(t, map[string]string{"org.opencontainers.image.ref.name": text}, version(t, "a"))
	}
	store := newStore(t)
	for _, tag := range []string{"latest", "v1", "3.12-slim"} {
		_, err := load(t, store, named(tag))
		requireError(t, err, `only the tag "`+tag, "oci-archive:FILE:NAME:TAG")
	}
	requireEmpty(t, store)
	if names := must(load(t, store, named("trainer")))(t); !slices.Equal(names, []string{"trainer:latest"}) {
		t.Errorf("got %v", names)
	}
}
