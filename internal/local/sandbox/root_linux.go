package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"

	"muster.dev/muster/internal/local/profile"
)

var (
	devices     = []string{"/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero"}
	deviceLinks = map[string]string{
		"/dev/fd":     "/proc/self/fd",
		"/dev/stdin":  "/proc/self/fd/0",
		"/dev/stdout": "/proc/self/fd/1",
		"/dev/stderr": "/proc/self/fd/2",
		"/dev/ptmx":   "pts/ptmx",
	}
)

// rootBuilder assembles a container's files, in a mount namespace of its own.
type rootBuilder struct {
	Spec
	// root is where the container's files appear, and layers where its writes go.
	root, layers string
}

func buildRoot(spec Spec) (string, error) {
	b := &rootBuilder{Spec: spec, root: filepath.Join(spec.Dir, "root"), layers: filepath.Join(spec.Dir, "layers")}
	showSource := b.showHost
	if spec.Image != nil {
		showSource = b.showImage
	}
	for _, step := range []func() error{b.prepare, showSource, b.showKernel, b.mountAll, b.makeWorkDir, b.protect} {
		if err := step(); err != nil {
			return "", err
		}
	}
	return b.root, nil
}

func (b *rootBuilder) prepare() error {
	if err := unix.Mount("", "/", "", unix.MS_PRIVATE|unix.MS_REC, ""); err != nil {
		return fmt.Errorf("prepare the container's mounts: %w", err)
	}
	return errors.Join(os.MkdirAll(b.root, 0o755), os.Mkdir(b.layers, 0o700))
}

// resolve returns the host's path for one of the container. No link in the container can lead it out of the root.
func (b *rootBuilder) resolve(path string) (string, error) {
	return securejoin.SecureJoin(b.root, path)
}

// showKernel fills /dev and /sys, and leaves /proc ready for the container's first process to mount.
func (b *rootBuilder) showKernel() error {
	for _, dir := range []string{"/dev", "/proc", "/sys"} {
		if err := forceFolder(b.root + dir); err != nil {
			return err
		}
	}
	if err := mount("tmpfs", b.root+"/dev", "tmpfs", 0, "mode=755"); err != nil {
		return err
	}
	var errs []error
	for path, target := range deviceLinks {
		errs = append(errs, os.Symlink(target, b.root+path))
	}
	// A read-only device still works, and keeps its mode.
	for _, path := range append(slices.Clone(devices), "/sys") {
		errs = append(errs, b.attach(readOnlyAsOnHost(path)))
	}
	errs = append(errs, os.Mkdir(b.root+"/dev/pts", 0o755))
	errs = append(errs, mount("devpts", b.root+"/dev/pts", "devpts", 0, "newinstance,ptmxmode=0666"))
	return errors.Join(errs...)
}

// forceFolder replaces whatever else an image has at a path, such as a link that a mount would follow.
func forceFolder(path string) error {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		return nil
	}
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return os.Mkdir(path, 0o755)
}

func (b *rootBuilder) mountAll() error {
	// A mount within another comes after it.
	slices.SortStableFunc(b.Mounts, func(a, b profile.Mount) int {
		return cmp.Compare(len(filepath.Clean(a.Target)), len(filepath.Clean(b.Target)))
	})
	for _, m := range b.Mounts {
		if err := b.attach(m); err != nil {
			return fmt.Errorf("mount %s: %w", m.Target, err)
		}
		if !m.Foreign {
			continue
		}
		source, _ := filepath.EvalSymlinks(m.Source)
		if err := b.hide(source, m.Target, []string{b.Host.Private}); err != nil {
			return err
		}
	}
	return nil
}

func (b *rootBuilder) attach(m profile.Mount) error {
	target, err := b.resolve(m.Target)
	if err != nil {
		return err
	}
	if err := makeMountPoint(m.Source, target); err != nil {
		return err
	}
	if err := bind(m.Source, target); err != nil {
		return err
	}
	if m.ReadOnly && m.Foreign {
		return makeReadOnly(target, unix.AT_RECURSIVE)
	}
	return nil
}

func makeMountPoint(source, target string) error {
	info, err := os.Stat(source)
	switch {
	case err != nil:
		return err
	case exists(target):
		return nil
	case info.IsDir():
		return os.MkdirAll(target, 0o755)
	default:
		return writeFile(target, "")
	}
}

// hide covers those of the paths that a mount of source has brought along.
func (b *rootBuilder) hide(source, target string, paths []string) error {
	for _, path := range paths {
		if path == "" || !profile.Within(path, source) {
			continue
		}
		shown, _ := b.resolve(filepath.Join(target, strings.TrimPrefix(path, source)))
		if !exists(shown) {
			continue
		}
		if err := mount("tmpfs", shown, "tmpfs", 0, ""); err != nil {
			return err
		}
	}
	return nil
}

func (b *rootBuilder) makeWorkDir() error {
	dir, err := b.resolve(b.WorkDir)
	if err != nil {
		return err
	}
	// Until a new process executes its program, its links in /proc lead to the node's open folders on the host.
	if profile.Within(dir, b.root+"/proc") {
		return fmt.Errorf("the working directory %s leads into /proc", b.WorkDir)
	}
	return os.MkdirAll(dir, 0o755)
}

// protect makes the root and Muster's own mounts read-only. That comes last, since mount points are made in them.
func (b *rootBuilder) protect() error {
	var errs []error
	for i, m := range b.Mounts {
		sameTarget := func(later profile.Mount) bool { return later.Target == m.Target }
		covered := slices.ContainsFunc(b.Mounts[i+1:], sameTarget)
		if m.ReadOnly && !m.Foreign && !covered {
			target, _ := b.resolve(m.Target)
			errs = append(errs, makeReadOnly(target, 0))
		}
	}
	if b.ReadOnlyRoot {
		errs = append(errs, makeReadOnly(b.root, 0))
	}
	return errors.Join(errs...)
}

func readOnlyAsOnHost(path string) profile.Mount {
	return profile.Mount{Source: path, Target: path, ReadOnly: true, Foreign: true}
}

func mount(source, target, filesystem string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, filesystem, flags, options); err != nil {
		return &os.PathError{Op: "mount", Path: source, Err: err}
	}
	return nil
}

func bind(source, target string) error {
	return mount(source, target, "", unix.MS_BIND|unix.MS_REC, "")
}

func makeReadOnly(target string, flags uint) error {
	readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	return os.NewSyscallError("mount_setattr", unix.MountSetattr(unix.AT_FDCWD, target, flags, readOnly))
}

func writeFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
