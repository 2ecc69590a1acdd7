package cluster

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

// killedCluster makes what a killed process leaves behind.
func killedCluster(t *testing.T, name string) (dir string) {
	t.Helper()
	dir = filepath.Join(os.TempDir(), name)
	err := os.CopyFS(dir, fstest.MapFS{
		"muster-temporary": {Data: []byte(name)},
		markerFile:         {Data: []byte(folderFormat)},
		"etcd/data":        {},
	})
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestAKilledClustersFolderCanBeReopened(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	wanted := killedCluster(t, "muster-1")
	forgotten := killedCluster(t, "muster-2")

	// "muster up" tries this before it opens its folder, whatever comes of it.
	_ = TryIsolation(t.Context(), "true")
	for _, dir := range []string{wanted, ""} {
		f, err := openFolder(dir)
		if err != nil {
			t.Fatal(err)
		}
		if err := f.close(); err != nil {
			t.Fatal(err)
		}
	}

	if _, err := os.Stat(filepath.Join(wanted, "etcd/data")); err != nil {
		t.Errorf("the folder that was named has lost its state: %v", err)
	}
	if _, err := os.Stat(forgotten); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the other folder was not cleared: %v", err)
	}
}
