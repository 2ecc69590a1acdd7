package scratch

import (
	"os"
	"path/filepath"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFolder(t *testing.T) *Folder {
	f, err := New()
	check(t, err)
	check(t, os.WriteFile(filepath.Join(f.Path, "data"), nil, 0o600))
	return f
}

// killed lets go of the lock, as the death of a process does.
func killed(t *testing.T) string {
	f := newFolder(t)
	check(t, f.marker.Close())
	return f.Path
}

func TestOnlyTheFolderOfAKilledProcessIsCleared(t *testing.T) {
	elsewhere := t.TempDir()
	t.Setenv("TMPDIR", t.TempDir())
	live := newFolder(t)
	if err := Adopt(live.Path); err == nil {
		t.Error("a folder that is in use was adopted")
	}
	adopted := killed(t)
	check(t, Adopt(adopted))
	renamed := filepath.Join(os.TempDir(), "muster-saved")
	check(t, os.Rename(killed(t), renamed))
	linked := killed(t)
	check(t, os.Rename(linked, filepath.Join(elsewhere, "moved")))
	check(t, os.Symlink(filepath.Join(elsewhere, "moved"), linked))
	named := filepath.Join(os.TempDir(), "muster-123")
	check(t, os.Mkdir(named, 0o700))
	check(t, os.WriteFile(filepath.Join(named, "data"), nil, 0o600))
	abandoned := killed(t)

	ClearAbandoned()
	next := newFolder(t)
	check(t, next.Remove())

	for _, path := range []string{live.Path, adopted, renamed, linked, named} {
		if _, err := os.Stat(filepath.Join(path, "data")); err != nil {
			t.Error(err)
		}
	}
	for _, path := range []string{abandoned, next.Path} {
		if _, err := os.Lstat(path); err == nil {
			t.Errorf("%s is still there", path)
		}
	}
	check(t, live.Remove())
}
