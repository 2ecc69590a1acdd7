package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"muster.dev/muster/internal/local/profile"
)

var (
	freshDirs = []string{
		"/dev/pts",
		"/home",
		"/mnt",
		"/proc",
		"/root",
		"/run/lock",
		"/srv",
		"/sys",
		"/tmp",
		"/var/cache",
		"/var/lib",
		"/var/log",
		"/var/tmp",
	}
	devices = []string{"/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero"}
	links   = map[string]string{
		"/dev/fd":     "/proc/self/fd",
		"/dev/stdin":  "/proc/self/fd/0",
		"/dev/stdout": "/proc/self/fd/1",
		"/dev/stderr": "/proc/self/fd/2",
		"/dev/ptmx":   "pts/ptmx",
		"/var/run":    "../run",
		"/var/lock":   "../run/lock",
	}
	hostMounts = sync.OnceValues(func() ([]*mountinfo.Info, error) { return mountinfo.GetMounts(nil) })
)

// rootBuilder assembles a container's files, in a mount namespace of its own.
type rootBuilder struct {
	Spec
	root, layers string
	// needed are the paths that are to be made, as the host's links resolve them.
	needed []string
}

func buildRoot(spec Spec) (string, error) {
	b := &rootBuilder{Spec: spec, root: filepath.Join(spec.Dir, "root"), layers: filepath.Join(spec.Dir, "layers")}
	b.needed = slices.Collect(maps.Keys(spec.Files))
	for _, m := range append(slices.Clone(spec.Mounts), profile.Mount{Target: spec.WorkDir}) {
		path, _ := securejoin.SecureJoin("/", m.Target)
		b.needed = append(b.needed, path)
	}
	for _, step := range []func() error{b.makeSkeleton, b.showSystem, b.mountAll} {
		if err := step(); err != nil {
			return "", err
		}
	}
	return b.root, nil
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
	return os.NewSyscallError(
		"mount_setattr",
		unix.MountSetattr(unix.AT_FDCWD, target, flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}),
	)
}

func (b *rootBuilder) makeSkeleton() error {
	if err := errors.Join(
		unix.Mount("", "/", "", unix.MS_PRIVATE|unix.MS_REC, ""),
		os.MkdirAll(b.root, 0o755),
		os.Mkdir(b.layers, 0o700),
	); err != nil {
		return fmt.Errorf("prepare the container's mounts: %w", err)
	}
	errs := []error{bind(b.root, b.root), mount("tmpfs", b.layers, "tmpfs", 0, "")}
	for _, dir := range freshDirs {
		errs = append(errs, os.MkdirAll(b.root+dir, 0o755))
	}
	for path, target := range links {
		errs = append(errs, os.Symlink(target, b.root+path))
	}
	// A read-only device still works, and keeps its mode.
	for _, path := range append(slices.Clone(devices), "/sys") {
		errs = append(errs, b.attach(profile.Mount{Source: path, Target: path, ReadOnly: true, Foreign: true}))
	}
	return errors.Join(append(errs, os.Chmod(b.root+"/tmp", 0o777|os.ModeSticky), b.writeFiles(b.root, "/"),
		mount("devpts", b.root+"/dev/pts", "devpts", 0, "newinstance,ptmxmode=0666"))...)
}

// writeFiles writes the files below dir into the folder that stands for it.
func (b *rootBuilder) writeFiles(folder, dir string) (err error) {
	for path, content := range b.Files {
		if profile.Within(path, dir) {
			path = filepath.Join(folder, strings.TrimPrefix(path, dir))
			err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
		}
	}
	return err
}

func (b *rootBuilder) showSystem() error {
	for _, dir := range profile.SystemDirs {
		if err := b.show(dir); err != nil {
			return err
		}
		if err := b.hide(dir, dir, b.Host.Hidden()); err != nil {
			return err
		}
	}
	return nil
}

// show lays a writable layer over a system folder. The kernel allows none over one that has
// mounts within. That is read-only, and is taken apart as far as the needed paths lead.
func (b *rootBuilder) show(path string) error {
	info, err := os.Lstat(path)
	mounts, mountsErr := hostMounts()
	_, replaced := b.Files[path]
	switch {
	case errors.Is(err, fs.ErrNotExist), replaced:
		return nil
	case err != nil, mountsErr != nil:
		return errors.Join(err, mountsErr)
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := os.Readlink(path)
		return errors.Join(err, os.Symlink(target, b.root+path))
	case filepath.Dir(path) == "/" && !slices.ContainsFunc(mounts, func(m *mountinfo.Info) bool { return strings.HasPrefix(m.Mountpoint, path+"/") }):
		return b.overlay(path)
	case !info.IsDir() || !slices.ContainsFunc(b.needed, func(needed string) bool { return strings.HasPrefix(needed, path+"/") }):
		return b.attach(profile.Mount{Source: path, Target: path, ReadOnly: true, Foreign: true})
	}
	entries, _ := os.ReadDir(path)
	err = os.MkdirAll(b.root+path, 0o755)
	for _, entry := range entries {
		err = errors.Join(err, b.show(filepath.Join(path, entry.Name())))
	}
	return err
}

func (b *rootBuilder) overlay(dir string) error {
	upper := b.layers + dir
	work := b.layers + dir + ".work"
	errs := []error{
		os.MkdirAll(b.root+dir, 0o755),
		os.Mkdir(upper, 0o755),
		os.Mkdir(work, 0o700),
		b.writeFiles(upper, dir),
	}
	// Nothing can be made later in a folder of another user, unless the upper layer has that folder too.
	for _, path := range b.needed {
		if strings.HasPrefix(path, dir+"/") {
			errs = append(errs, os.MkdirAll(b.layers+filepath.Dir(path), 0o755))
		}
	}
	// Relative paths spare the options any escaping.
	return errors.Join(
		append(
			errs,
			unix.Chdir(b.layers),
			mount(
				dir,
				b.root+dir,
				"overlay",
				0,
				fmt.Sprintf("lowerdir=%s,upperdir=.%[1]s,workdir=.%[1]s.work,userxattr", dir),
			),
		)...)
}

// hide covers those of the paths that a mount of source has brought along.
func (b *rootBuilder) hide(source, target string, paths []string) error {
	for _, path := range paths {
		if shown := filepath.Join(target, strings.TrimPrefix(path, source)); profile.Within(path, source) && path != "" {
			shown, _ = securejoin.SecureJoin(b.root, shown)
			if exists(shown) {
				if err := mount("tmpfs", shown, "tmpfs", 0, ""); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (b *rootBuilder) mountAll() error {
	var mounts []profile.Mount
	for _, path := range slices.DeleteFunc(slices.Clone(b.Host.Toolchains), b.shadowed) {
		mounts = append(mounts, profile.Mount{Source: path, Target: path, ReadOnly: true, Foreign: true})
	}
	mounts = append(mounts, b.Mounts...)
	slices.SortStableFunc(
		mounts,
		func(a, b profile.Mount) int {
			return cmp.Compare(len(filepath.Clean(a.Target)), len(filepath.Clean(b.Target)))
		},
	)
	for _, m := range mounts {
		if err := b.attach(m); err != nil {
			return fmt.Errorf("mount %s: %w", m.Target, err)
		}
		if m.Foreign {
			source, _ := filepath.EvalSymlinks(m.Source)
			if err := b.hide(source, m.Target, []string{b.Host.Private}); err != nil {
				return err
			}
		}
	}
	dir, err := securejoin.SecureJoin(b.root, b.WorkDir)
	err = errors.Join(err, os.MkdirAll(dir, 0o755))
	// Only now, since other mounts may have needed a place within.
	for i, m := range mounts {
		covered := slices.ContainsFunc(mounts[i+1:], func(later profile.Mount) bool { return later.Target == m.Target })
		if target, _ := securejoin.SecureJoin(b.root, m.Target); m.ReadOnly && !m.Foreign && !covered {
			err = errors.Join(err, makeReadOnly(target, 0))
		}
	}
	return err
}

// shadowed reports whether a toolchain has gone, or would need a mount point in a folder of the user's.
func (b *rootBuilder) shadowed(toolchain string) bool {
	return !exists(toolchain) ||
		slices.ContainsFunc(b.Mounts, func(m profile.Mount) bool { return m.Foreign && profile.Within(toolchain, m.Target) })
}

func (b *rootBuilder) attach(m profile.Mount) error {
	info, err := os.Stat(m.Source)
	if err != nil {
		return err
	}
	// A link within the container must not lead the mount point onto the host.
	target, err := securejoin.SecureJoin(b.root, m.Target)
	switch {
	case err != nil, exists(target):
	case info.IsDir():
		err = os.MkdirAll(target, 0o755)
	default:
		err = errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.WriteFile(target, nil, 0o644))
	}
	if err == nil {
		err = bind(m.Source, target)
	}
	if err == nil && m.ReadOnly && m.Foreign {
		err = makeReadOnly(target, unix.AT_RECURSIVE)
	}
	return err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
