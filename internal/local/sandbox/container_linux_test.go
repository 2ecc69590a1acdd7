package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"muster.dev/muster/internal/local/profile"
)

// TestMain lets the test binary stand in for a node, which opens one container and prints what came of that.
func TestMain(m *testing.M) {
	if len(os.Args) != 5 || os.Args[1] != "open" {
		os.Exit(m.Run())
	}
	pod, err := NewPod(nil)
	if err == nil {
		_, err = pod.Open(Spec{Dir: os.Args[2], Image: &profile.Image{Layers: os.Args[3:4]}, WorkDir: os.Args[4]})
	}
	fmt.Print(err)
}

func open(t *testing.T, layer, workDir string) (string, error) {
	dir := t.TempDir()
	t.Cleanup(func() { _ = RemoveFromOutside(dir) })
	var output strings.Builder
	node := exec.Command(os.Args[0], "open", dir, layer, workDir)
	node.Stdout = &output
	node.Stderr = &output
	if _, err := Start(node); err != nil {
		return "", err
	}
	err := node.Wait()
	return output.String(), err
}

func TestNoLinkLeadsTheWorkingDirectoryThroughProc(t *testing.T) {
	layer := t.TempDir()
	if output, err := open(t, layer, "/"); err != nil || output != "<nil>" {
		t.Skip("this machine cannot run images: ", output, err)
	}
	err := errors.Join(
		os.Symlink("/tmp", filepath.Join(layer, "harmless")),
		os.Symlink("/proc/self/fd/5", filepath.Join(layer, "direct")),
		os.Symlink("/proc/self/fd/5/../../../../tmp", filepath.Join(layer, "back-out")),
		// The real /proc covers this link.
		os.MkdirAll(filepath.Join(layer, "proc/self/fd"), 0o755),
		os.Symlink("/tmp", filepath.Join(layer, "proc/self/fd/6")),
	)
	if err != nil {
		t.Fatal(err)
	}
	for workDir, want := range map[string]string{
		"/harmless/new":   "<nil>",
		"/direct":         "leads into /proc",
		"/back-out":       "leads into /proc",
		"/proc/self/fd/6": "leads into /proc",
	} {
		if output, err := open(t, layer, workDir); err != nil || !strings.Contains(output, want) {
			t.Errorf("%s gives %q and %v, want %q", workDir, output, err, want)
		}
	}
}
