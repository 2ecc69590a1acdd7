package image

import (
	"archive/tar"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/compression"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"muster.dev/muster/internal/local/image/imagetest"
	"muster.dev/muster/internal/local/profile"
	"muster.dev/muster/internal/local/sandbox"
)

type entries = []imagetest.Entry

var (
	file     = imagetest.File
	dir      = imagetest.Dir
	symlink  = imagetest.Symlink
	hardLink = imagetest.HardLink
)

// imageOf returns an image with a layer for each list of entries.
func imageOf(t *testing.T, layers ...entries) v1.Image {
	var made []v1.Layer
	for _, layer := range layers {
		made = append(made, imagetest.Layer(t, layer))
	}
	return imagetest.Image(t, v1.Config{}, made...)
}

func TestLayersMergeAsTheFormatSays(t *testing.T) {
	t.Parallel()
	device := imagetest.Entry{Header: tar.Header{Typeflag: tar.TypeChar, Name: "null", Devmajor: 1, Devminor: 3}}
	// Only a whiteout may hide what the lower layers have in a folder.
	marked := dir("usr")
	marked.PAXRecords = map[string]string{"SCHILY.xattr.user.overlay.opaque": "y"}
	lower := imagetest.Layer(t, entries{
		dir("tmp").WithMode(0o1777),
		dir("usr"), dir("usr/bin"), symlink("bin", "usr/bin"),
		file("deleted", "x"),
		dir("opaque"), file("opaque/old", "x"),
		dir("replaced"), file("replaced/old", "x"),
		file("original", "linked"),
		dir("sealed").WithMode(0o500), file("sealed/secret", "s").WithMode(0),
		file("setuid", "s").WithMode(0o4755),
		file("owned", "o").WithOwner(1000, 2000),
		device,
	})
	upper := imagetest.Layer(t, entries{
		marked,
		file(".wh.deleted", ""),
		dir("opaque"), file("opaque/new", "n"), file("opaque/.wh..wh..opq", ""),
		file("replaced", "now a file"),
		hardLink("link", "original"),
		file("bin/tool", "through a link"),
		file("tmp/unlisted", "u"),
	}, tarball.WithCompression(compression.ZStd), tarball.WithMediaType(types.OCILayerZStd))
	name := imagetest.NewRegistry(t).Push("merged:1", imagetest.Image(t, v1.Config{}, lower, upper))

	image := pull(t, newStore(t), name)

	users := sandbox.Users()
	want := map[string]string{
		"/tmp":           "dtrwxrwxrwx 0:0",
		"/tmp/unlisted":  "-rw-r--r-- 0:0 u",
		"/bin":           "Lrwxrwxrwx 0:0 usr/bin",
		"/usr":           "drwxr-xr-x 0:0",
		"/usr/bin":       "drwxr-xr-x 0:0",
		"/usr/bin/tool":  "-rw-r--r-- 0:0 through a link",
		"/opaque":        "drwxr-xr-x 0:0",
		"/opaque/new":    "-rw-r--r-- 0:0 n",
		"/replaced":      "-rw-r--r-- 0:0 now a file",
		"/original":      "-rw-r--r-- 0:0 linked",
		"/link":          "-rw-r--r-- 0:0 linked",
		"/sealed":        "dr-x------ 0:0",
		"/sealed/secret": "---------- 0:0 s",
		"/setuid":        "urwxr-xr-x 0:0 s",
		"/owned":         fmt.Sprintf("-rw-r--r-- %d:%d o", users.UIDs.OrRoot(1000), users.GIDs.OrRoot(2000)),
	}
	if diff := cmp.Diff(want, filesOf(t, image)); diff != "" {
		t.Error(diff)
	}
	original := must(os.Stat(filepath.Join(image.Layers[1], "original")))(t)
	if !os.SameFile(original, must(os.Stat(filepath.Join(image.Layers[1], "link")))(t)) {
		t.Error("the hard link is a copy")
	}
}

func TestAnImageMayHaveAsManyLayersAsDockerMakes(t *testing.T) {
	t.Parallel()
	const count = 127
	layers := []v1.Layer{imagetest.Layer(t, entries{file("first", "1")})}
	for len(layers) < count {
		layers = append(layers, imagetest.Layer(t, entries{file("last", fmt.Sprint(len(layers)+1))}))
	}
	name := imagetest.NewRegistry(t).Push("deep:1", imagetest.Image(t, v1.Config{}, layers...))
	want := map[string]string{"/first": "-rw-r--r-- 0:0 1", "/last": "-rw-r--r-- 0:0 127"}
	if diff := cmp.Diff(want, filesOf(t, pull(t, newStore(t), name))); diff != "" {
		t.Error(diff)
	}
}

func TestNoEntryLeadsOutOfItsImage(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	kept := filepath.Join(outside, "kept")
	check(t, os.WriteFile(kept, []byte("original"), 0o600))
	up := strings.Repeat("../", 20)
	registry := imagetest.NewRegistry(t)
	for name, c := range map[string]struct {
		layers  []entries
		refused bool
	}{
		"parents":       {layers: []entries{{file(up+kept, "changed")}}},
		"absolute":      {layers: []entries{{file(kept, "changed")}}},
		"link":          {layers: []entries{{symlink("out", outside), file("out/kept", "changed")}}},
		"lower-link":    {layers: []entries{{symlink("out", up+outside)}, {file("out/new", "changed")}}},
		"whiteout":      {layers: []entries{{symlink("out", outside)}, {file("out/.wh.kept", "")}}},
		"opaque":        {layers: []entries{{symlink("out", outside)}, {file("out/.wh..wh..opq", "")}}},
		"hard-link":     {layers: []entries{{hardLink("copy", up+kept)}}, refused: true},
		"parent-erased": {layers: []entries{{file("a", "")}, {file(".wh...", "")}}, refused: true},
	} {
		request := profile.ImageRequest{Name: registry.Push(name+":1", imageOf(t, c.layers...))}
		if _, err := newStore(t).Pull(t.Context(), request); (err != nil) != c.refused {
			t.Errorf("%s: the error is %v", name, err)
		}
		info := must(os.Stat(kept))(t)
		intact := string(must(os.ReadFile(kept))(t)) == "original" && info.Mode() == 0o600
		if !intact || info.Sys().(*syscall.Stat_t).Nlink != 1 || len(must(os.ReadDir(outside))(t)) != 1 {
			t.Fatalf("%s: the folder outside has changed", name)
		}
	}
}

func TestAFullDiskLeavesNothingAndSaysSo(t *testing.T) {
	t.Parallel()
	const variable = "MUSTER_TEST_SMALL_DISK"
	disk := os.Getenv(variable)
	if disk == "" {
		// A small disk can be mounted without privileges only in new namespaces, so the test runs itself there.
		cache := newStore(t).options.Cache
		again := exec.Command(self(t), "-test.run=^"+t.Name()+"$", "-test.v")
		again.Env = append(os.Environ(), variable+"="+cache)
		again.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		if output, _ := again.CombinedOutput(); !strings.Contains(string(output), "--- PASS") {
			t.Fatalf("%s", output)
		}
		return
	}
	check(t, syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=1m"))
	store := storeIn(t, disk)
	registry := imagetest.NewRegistry(t)
	for fillsDiskAs, content := range map[string]string{"blob": noise(2 << 20), "files": strings.Repeat("x", 2<<20)} {
		name := registry.Push(fillsDiskAs+":1", imageOf(t, entries{file("large", content)}))
		_, err := store.Pull(t.Context(), profile.ImageRequest{Name: name})
		requireError(t, err, name, "is full", "muster images prune")
		requireEmpty(t, store)
	}
	pull(t, store, registry.Push("small:1", imageOf(t, entries{file("small", "x")})))
}

// noise does not compress.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}
