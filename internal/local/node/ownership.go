package node

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

var sharedFolders sync.Mutex

// makeSharedFolder makes a folder in which every user of a pod can write, unless it exists.
func makeSharedFolder(path string, mode fs.FileMode) error {
	// A second container must not find the folder before it has its mode.
	sharedFolders.Lock()
	defer sharedFolders.Unlock()
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(path, 0o755); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}

// giveToGroup does for a volume what fsGroup asks: the group gets the permissions, and new files get the group.
func giveToGroup(dir string, gid int64, permissions fs.FileMode) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() != fs.ModeSymlink {
			err = giveFileToGroup(path, entry, gid, permissions)
		}
		// Other pods may be at work in a claim.
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

func giveFileToGroup(path string, entry fs.DirEntry, gid int64, permissions fs.FileMode) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if err := os.Lchown(path, -1, int(gid)); err != nil {
		return err
	}
	if info.IsDir() {
		permissions |= fs.ModeSetgid | 0o110
	}
	return os.Chmod(path, info.Mode()|permissions)
}
