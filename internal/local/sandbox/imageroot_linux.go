package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// showImage makes the root an image's layers, under one that takes the container's writes.
func (b *rootBuilder) showImage() error {
	if err := b.mountImage(); err != nil {
		return fmt.Errorf("mount the image: %w", err)
	}
	for path, content := range b.Files {
		if err := b.replaceFile(path, content); err != nil {
			return err
		}
	}
	if !b.ReadOnlyRoot {
		return nil
	}
	for _, path := range b.Image.Volumes {
		if err := b.keepWritable(path); err != nil {
			return fmt.Errorf("the image's volume %s: %w", path, err)
		}
	}
	return nil
}

func (b *rootBuilder) mountImage() error {
	err := mountLayers(b.Image.Layers, b.layers, b.root)
	if !errors.Is(err, unix.EINVAL) {
		return err
	}
	// The cluster's folder is on a file system that cannot be an upper layer, as in a container or on NFS.
	if err := mount("tmpfs", b.layers, "tmpfs", 0, ""); err != nil {
		return err
	}
	return mountLayers(b.Image.Layers, b.layers, b.root)
}

// replaceFile does not write through a link, which /etc/resolv.conf often is.
func (b *rootBuilder) replaceFile(path, content string) error {
	dir, err := b.resolve(filepath.Dir(path))
	if err != nil {
		return err
	}
	file := filepath.Join(dir, filepath.Base(path))
	if err := os.RemoveAll(file); err != nil {
		return err
	}
	return writeFile(file, content)
}

// keepWritable makes a folder a mount of its own, which does not become read-only with the root.
func (b *rootBuilder) keepWritable(path string) error {
	dir, err := b.resolve(path)
	if err != nil || dir == b.root {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return bind(dir, dir)
}
