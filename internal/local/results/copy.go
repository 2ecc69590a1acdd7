package results

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// tally is what a copy has taken, and what it has left out.
type tally struct {
	files     int
	bytes     int64
	omissions []string
}

type copier struct {
	tally
	source *os.Root
	target string
}

// copyTree copies a claim that no pod uses any more to a new folder. It follows no link. The copies are open to their
// owner, and never setuid.
func copyTree(source, target string) (tally, error) {
	root, err := os.OpenRoot(source)
	if err != nil {
		return tally{}, err
	}
	defer func() { _ = root.Close() }()
	c := &copier{source: root, target: target}
	// The walk of package fs would refuse names that are not UTF-8.
	err = filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, err := filepath.Rel(source, path)
		if err != nil {
			return err
		}
		return c.copy(name, entry)
	})
	return c.tally, err
}

func (c *copier) copy(name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return os.Mkdir(filepath.Join(c.target, name), info.Mode().Perm()|0o700)
	case info.Mode().IsRegular():
		return c.copyFile(name, info)
	case info.Mode().Type() == fs.ModeSymlink:
		return c.copyLink(name)
	default:
		c.omissions = append(c.omissions, fmt.Sprintf("%q, which is a socket, pipe or device", name))
		return nil
	}
}

func (c *copier) copyFile(name string, info fs.FileInfo) error {
	from, err := c.source.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	path := filepath.Join(c.target, name)
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	size, err := io.Copy(to, from)
	c.files++
	c.bytes += size
	return errors.Join(err, to.Close(), os.Chtimes(path, time.Time{}, info.ModTime()))
}

// copyLink leaves out a link that leaves the claim. On this machine it would lead to the user's own files, and a tool
// that uploads the results would follow it.
func (c *copier) copyLink(name string) error {
	destination, err := c.source.Readlink(name)
	if err != nil {
		return err
	}
	// A root follows a chain of links, and refuses one that leaves it.
	_, err = c.source.Stat(name)
	dangles := errors.Is(err, fs.ErrNotExist) && filepath.IsLocal(filepath.Join(filepath.Dir(name), destination))
	if err != nil && !dangles {
		const leaves = "%q, a link to %q, which is no path within the claim"
		c.omissions = append(c.omissions, fmt.Sprintf(leaves, name, destination))
		return nil
	}
	return os.Symlink(destination, filepath.Join(c.target, name))
}
