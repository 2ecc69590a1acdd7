package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"muster.dev/muster/internal/local/scratch"
)

const (
	markerFile = "muster-cluster"
	// folderFormat is the content of the marker file.
	folderFormat = "1\n"
)

// FolderError means that the folder given for a cluster's state cannot be used.
type FolderError struct{ error }

// folder holds a cluster's state. Only its owner can enter it, which is what protects etcd's socket.
type folder struct {
	root string
	// temporary is nil for a folder that lasts.
	temporary *scratch.Folder
	// marker is locked for as long as the cluster runs.
	marker *os.File
}

// openFolder claims dir, or a temporary folder if dir is empty.
func openFolder(dir string) (*folder, error) {
	f := &folder{}
	if err := f.open(dir); err != nil {
		return nil, FolderError{error: fmt.Errorf("cannot keep a cluster in %s: %w", cmp.Or(dir, os.TempDir()), err)}
	}
	return f, nil
}

func (f *folder) open(dir string) (err error) {
	if dir == "" {
		scratch.ClearAbandoned()
		f.temporary, err = scratch.New()
		if err != nil {
			return err
		}
		dir = f.temporary.Path
	}
	f.root, err = filepath.Abs(dir)
	if err == nil && f.temporary == nil {
		err = f.adopt()
	}
	if err != nil {
		return err
	}
	return f.claim()
}

func (f *folder) path(parts ...string) string {
	return filepath.Join(append([]string{f.root}, parts...)...)
}

// adopt checks a folder that the user has named.
func (f *folder) adopt() error {
	if err := os.MkdirAll(f.root, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(f.root)
	if err != nil {
		return err
	}
	if _, err := os.Stat(f.path(markerFile)); err != nil && len(entries) > 0 {
		return errors.New("it holds other files; name a new or empty folder")
	}
	return scratch.Adopt(f.root)
}

func (f *folder) claim() (err error) {
	f.marker, err = os.OpenFile(f.path(markerFile), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	if err := f.prepare(); err != nil {
		return errors.Join(err, f.marker.Close())
	}
	return nil
}

func (f *folder) prepare() error {
	if err := syscall.Flock(int(f.marker.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return errors.New("another cluster is running there")
	}
	format, err := io.ReadAll(f.marker)
	switch {
	case err != nil:
		return err
	case len(format) == 0:
		_, err = f.marker.WriteString(folderFormat)
	case string(format) != folderFormat:
		return fmt.Errorf("it has format %q, which needs a later release of Muster", format)
	}
	return errors.Join(err, os.Chmod(f.root, 0o700), os.RemoveAll(f.path("logs")), os.Mkdir(f.path("logs"), 0o700))
}

// keep spares a temporary folder.
func (f *folder) keep() {
	if f.temporary != nil {
		_ = f.temporary.Keep()
		f.temporary = nil
	}
}

func (f *folder) close() error {
	err := f.marker.Close()
	if f.temporary != nil {
		err = errors.Join(err, f.temporary.Remove())
	}
	return err
}
