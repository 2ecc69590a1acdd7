package image

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"muster.dev/muster/internal/local/profile"
	"muster.dev/muster/internal/local/sandbox"
)

// TestMain lets the test binary stand in for the programs that run in a user namespace.
func TestMain(m *testing.M) {
	var err error
	switch os.Args[min(1, len(os.Args)-1)] {
	case "unpack":
		err = UnpackMain(context.Background(), nil)
	case "list":
		err = sandbox.WriteLayer(os.Args[3:], os.Args[2], printFiles)
	default:
		// The developer's own logins play no part.
		_ = os.Setenv("HOME", "/nonexistent")
		_ = os.Unsetenv("DOCKER_CONFIG")
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// printFiles describes each file by its mode, owner, and content or target.
func printFiles() error {
	files := map[string]string{}
	err := filepath.Walk("/", func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == "/" {
			return err
		}
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			data, _ := os.ReadFile(path)
			content = string(data)
		}
		stat := info.Sys().(*syscall.Stat_t)
		files[path] = strings.TrimSpace(fmt.Sprintf("%s %d:%d %s", info.Mode(), stat.Uid, stat.Gid, content))
		return nil
	})
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(files)
}

// filesOf returns what a container would see of an image.
func filesOf(t *testing.T, image profile.Image) map[string]string {
	t.Helper()
	var output, problem strings.Builder
	list := exec.Command(self(t), append([]string{"list", scratch(t)}, image.Layers...)...)
	list.Stdout = &output
	list.Stderr = &problem
	must(sandbox.Start(list))(t)
	if err := list.Wait(); err != nil {
		t.Fatal(err, problem.String())
	}
	var files map[string]string
	check(t, json.Unmarshal([]byte(output.String()), &files))
	return files
}

func self(t *testing.T) string { return must(os.Executable())(t) }

// scratch returns a folder that may come to hold the files of other users.
func scratch(t *testing.T) string {
	dir := must(os.MkdirTemp("", "images-"))(t)
	t.Cleanup(func() { check(t, sandbox.RemoveFromOutside(dir)) })
	return dir
}

var tryNamespaces = sync.OnceValue(func() error {
	probe := exec.Command("true")
	if _, err := sandbox.Start(probe); err != nil {
		return err
	}
	return probe.Wait()
})

// transcript is a Display that keeps all that it is told.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (d *transcript) Notice(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	fmt.Fprintf(&d.text, format+"\n", args...)
}

func (d *transcript) ShowBars(lines []string) { d.Notice("bars: %q", lines) }

func said(store *Store) string { return store.options.Display.(*transcript).text.String() }

func newStore(t *testing.T) *Store { return storeIn(t, scratch(t)) }

// storeIn stands for a further run of Muster, with the same cache.
func storeIn(t *testing.T, cache string) *Store {
	if err := tryNamespaces(); err != nil {
		t.Skip("this machine has no user namespaces: ", err)
	}
	store := Open(Options{Cache: cache, Unpacker: []string{self(t), "unpack"}, Display: &transcript{}})
	t.Cleanup(store.Close)
	return store
}

func pull(t *testing.T, store *Store, name string) profile.Image {
	t.Helper()
	return must(store.Pull(t.Context(), profile.ImageRequest{Name: name}))(t)
}

func requireError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("the error is %v, and should have %q", err, part)
		}
	}
}

// requireEmpty fails if a pull has left an image, a layer or a part of one.
func requireEmpty(t *testing.T, store *Store) {
	t.Helper()
	for _, dir := range []string{namesDir, layersDir, partialDir} {
		if left := store.list(dir); len(left) > 0 {
			t.Errorf("%s has %v", dir, left)
		}
	}
}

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
