// Package scratch makes temporary folders that a later process clears if their own was killed.
package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"muster.dev/muster/internal/local/sandbox"
)

const (
	prefix = "muster-"
	// markerFile is locked for as long as its folder is in use. It holds the folder's name, so that a folder which
	// the user has copied or renamed does not count as temporary.
	markerFile = "muster-temporary"
)

// Folder is a temporary folder that only its owner can enter.
type Folder struct {
	Path   string
	marker *os.File
}

// New makes a folder.
func New() (*Folder, error) {
	path, err := os.MkdirTemp("", prefix)
	if err != nil {
		return nil, err
	}
	// The marker gets its content only under the lock, so no other process takes the new folder for abandoned.
	f, err := lock(path, os.O_CREATE)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(path))
	}
	if _, err := f.marker.WriteString(filepath.Base(path)); err != nil {
		return nil, errors.Join(err, f.Remove())
	}
	return f, nil
}

func lock(path string, flags int) (*Folder, error) {
	marker, err := os.OpenFile(filepath.Join(path, markerFile), os.O_RDWR|flags, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(marker.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, marker.Close())
	}
	return &Folder{Path: path, marker: marker}, nil
}

// Remove takes the marker last, so that a later process finishes the work if this one is killed.
func (f *Folder) Remove() error {
	defer func() { _ = f.marker.Close() }()
	entries, err := os.ReadDir(f.Path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.Name() != markerFile {
			err = errors.Join(err, sandbox.RemoveFromOutside(filepath.Join(f.Path, entry.Name())))
		}
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(f.Path)
}

// Keep makes the folder a lasting one.
func (f *Folder) Keep() error { return errors.Join(os.Remove(f.marker.Name()), f.marker.Close()) }

// Adopt makes sure that a folder which the user has named is never cleared, even if it once was temporary.
func Adopt(path string) error {
	f, err := lock(path, 0)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil
	case errors.Is(err, syscall.EWOULDBLOCK):
		return errors.New("another cluster is running there")
	case err != nil:
		return err
	default:
		return f.Keep()
	}
}

// ClearAbandoned removes the folders of this user that no process uses any more, so it must not come before Adopt.
// It ignores failures, since they are no reason to refuse a command.
func ClearAbandoned() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		path := filepath.Join(os.TempDir(), entry.Name())
		if !strings.HasPrefix(entry.Name(), prefix) || !isOwnFolder(path) || !isTemporary(path) {
			continue
		}
		f, err := lock(path, 0)
		if err != nil {
			continue
		}
		// The folder may have been adopted just before the lock was ours.
		if isTemporary(path) {
			_ = f.Remove()
		} else {
			_ = f.marker.Close()
		}
	}
}

func isOwnFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

func isTemporary(path string) bool {
	name, err := os.ReadFile(filepath.Join(path, markerFile))
	return err == nil && string(name) == filepath.Base(path)
}
