package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// mountLayers shows layers at target, under a writable one that it makes in dir. It changes the working directory.
func mountLayers(layers []string, dir, target string) error {
	if err := os.Chdir(dir); err != nil {
		return err
	}
	for _, name := range []string{LayerFiles, "work", "empty"} {
		if err := os.Mkdir(name, 0o755); err != nil {
			return err
		}
	}
	// Short links keep hundreds of layers within the 4 KiB of mount options, and spare their paths any escaping.
	var lower []string
	for i, layer := range slices.Backward(layers) {
		link := strconv.Itoa(i)
		if err := os.Symlink(layer, link); err != nil {
			return err
		}
		lower = append(lower, link)
	}
	if len(lower) == 0 {
		lower = []string{"empty"}
	}
	// Unless it is volatile, unmounting waits until the whole disk is synced.
	options := "userxattr,volatile,workdir=work,upperdir=" + LayerFiles + ",lowerdir=" + strings.Join(lower, ":")
	return mount("overlay", target, "overlay", 0, options)
}

// WriteLayer calls write with the lower layers as its root folder, so that no path can lead it elsewhere.
// What it changes becomes a new layer, in the subfolder LayerFiles of dir. The process must come from Start.
func WriteLayer(lower []string, dir string, write func() error) error {
	return awaitThread(func() error {
		if err := unix.Unshare(unix.CLONE_FS); err != nil {
			return os.NewSyscallError("unshare", err)
		}
		unix.Umask(0o022)
		if len(lower) == 0 {
			return inNewRoot(filepath.Join(dir, LayerFiles), write)
		}
		merged := filepath.Join(dir, "merged")
		if err := os.Mkdir(merged, 0o755); err != nil {
			return err
		}
		if err := mountLayers(lower, dir, merged); err != nil {
			return fmt.Errorf("the file system cannot hold layers: %w", err)
		}
		err := inNewRoot(merged, write)
		return errors.Join(err, unix.Unmount(merged, unix.MNT_DETACH))
	})
}

// inNewRoot calls f with another root folder, which it makes if need be.
func inNewRoot(root string, f func() error) error {
	if err := os.MkdirAll(root, 0o755); err != nil {
		return err
	}
	previous, err := os.Open("/")
	if err != nil {
		return err
	}
	defer func() { _ = previous.Close() }()
	if err := errors.Join(unix.Chroot(root), unix.Chdir("/")); err != nil {
		return os.NewSyscallError("chroot", err)
	}
	err = f()
	return errors.Join(err, previous.Chdir(), unix.Chroot("."))
}
