package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

// RemoveAll also removes the folders that a pod has made read-only, as Go's module cache is.
func RemoveAll(dir string) error {
	if err := os.RemoveAll(dir); err == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// RemoveFromOutside is RemoveAll for a process outside the user namespace, which has no rights to the files
// of the pods' other users.
func RemoveFromOutside(dir string) error {
	err := RemoveAll(dir)
	if !errors.Is(err, os.ErrPermission) {
		return err
	}
	remove := exec.Command("rm", "-rf", "--", dir)
	if _, startErr := Start(remove); startErr != nil {
		return err
	}
	if waitErr := remove.Wait(); waitErr != nil {
		return err
	}
	return nil
}
