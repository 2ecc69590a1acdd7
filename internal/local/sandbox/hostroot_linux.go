package sandbox

import (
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

	"muster.dev/muster/internal/local/profile"
)

var (
	freshDirs  = []string{"/home", "/mnt", "/root", "/run/lock", "/srv", "/var/cache", "/var/lib", "/var/log"}
	sharedDirs = []string{"/tmp", "/var/tmp"}
	hostLinks  = map[string]string{"/var/run": "../run", "/var/lock": "../run/lock"}
	hostMounts = sync.OnceValues(func() ([]*mountinfo.Info, error) { return mountinfo.GetMounts(nil) })
)

// showHost makes the root the host's system folders and toolchains, with fresh folders beside them.
func (b *rootBuilder) showHost() error {
	if err := b.makeSkeleton(); err != nil {
		return err
	}
	needed := b.neededPaths()
	for _, dir := range profile.SystemDirs {
		if err := b.show(dir, needed); err != nil {
			return err
		}
		if err := b.hide(dir, dir, b.Host.Hidden()); err != nil {
			return err
		}
	}
	var toolchains []profile.Mount
	for _, path := range b.Host.Toolchains {
		if !b.shadowed(path) {
			toolchains = append(toolchains, readOnlyAsOnHost(path))
		}
	}
	b.Mounts = append(toolchains, b.Mounts...)
	return nil
}

// neededPaths returns the paths that are to be made, as the host's links resolve them.
func (b *rootBuilder) neededPaths() []string {
	needed := slices.Collect(maps.Keys(b.Files))
	for _, m := range append(slices.Clone(b.Mounts), profile.Mount{Target: b.WorkDir}) {
		path, _ := securejoin.SecureJoin("/", m.Target)
		needed = append(needed, path)
	}
	return needed
}

func (b *rootBuilder) makeSkeleton() error {
	errs := []error{bind(b.root, b.root), mount("tmpfs", b.layers, "tmpfs", 0, "")}
	for _, dir := range slices.Concat(freshDirs, sharedDirs) {
		errs = append(errs, os.MkdirAll(b.root+dir, 0o755))
	}
	for _, dir := range sharedDirs {
		errs = append(errs, os.Chmod(b.root+dir, 0o777|os.ModeSticky))
	}
	for path, target := range hostLinks {
		errs = append(errs, os.Symlink(target, b.root+path))
	}
	errs = append(errs, b.giveToOwner("/root"), b.giveToOwner(b.WorkDir))
	errs = append(errs, b.writeFiles(b.root, "/"))
	return errors.Join(errs...)
}

// giveToOwner runs before anything of the host's is mounted, so it can only change a fresh folder.
func (b *rootBuilder) giveToOwner(path string) error {
	holds := func(dir string) bool { return profile.Within(path, dir) }
	if b.Owner == 0 || slices.ContainsFunc(profile.SystemDirs, holds) {
		return nil
	}
	dir, err := b.resolve(path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.Chown(dir, b.Owner, -1)
}

// writeFiles writes the files below dir into the folder that stands for it.
func (b *rootBuilder) writeFiles(folder, dir string) error {
	var errs []error
	for path, content := range b.Files {
		if profile.Within(path, dir) {
			errs = append(errs, writeFile(filepath.Join(folder, strings.TrimPrefix(path, dir)), content))
		}
	}
	return errors.Join(errs...)
}

// show lays a writable layer over a system folder. The kernel allows none over a folder that has mounts within.
// Such a folder is read-only, and is taken apart as far as the needed paths lead.
func (b *rootBuilder) show(path string, needed []string) error {
	info, err := os.Lstat(path)
	mounts, mountsErr := hostMounts()
	_, replaced := b.Files[path]
	below := func(other string) bool { return strings.HasPrefix(other, path+"/") }
	hasMounts := slices.ContainsFunc(mounts, func(m *mountinfo.Info) bool { return below(m.Mountpoint) })
	switch {
	case errors.Is(err, fs.ErrNotExist), replaced:
		return nil
	case err != nil, mountsErr != nil:
		return errors.Join(err, mountsErr)
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := os.Readlink(path)
		return errors.Join(err, os.Symlink(target, b.root+path))
	case filepath.Dir(path) == "/" && !hasMounts:
		return b.overlay(path, needed)
	case !info.IsDir() || !slices.ContainsFunc(needed, below):
		return b.attach(readOnlyAsOnHost(path))
	}
	entries, _ := os.ReadDir(path)
	errs := []error{os.MkdirAll(b.root+path, 0o755)}
	for _, entry := range entries {
		errs = append(errs, b.show(filepath.Join(path, entry.Name()), needed))
	}
	return errors.Join(errs...)
}

func (b *rootBuilder) overlay(dir string, needed []string) error {
	upper := b.layers + dir
	errs := []error{
		os.MkdirAll(b.root+dir, 0o755),
		os.Mkdir(upper, 0o755),
		os.Mkdir(upper+".work", 0o700),
		b.writeFiles(upper, dir),
	}
	// Nothing can be made later in a folder of another user, unless the upper layer has that folder too.
	for _, path := range needed {
		if strings.HasPrefix(path, dir+"/") {
			errs = append(errs, os.MkdirAll(b.layers+filepath.Dir(path), 0o755))
		}
	}
	// Relative paths spare the options any escaping.
	errs = append(errs, os.Chdir(b.layers))
	options := fmt.Sprintf("lowerdir=%s,upperdir=.%[1]s,workdir=.%[1]s.work,userxattr", dir)
	errs = append(errs, mount(dir, b.root+dir, "overlay", 0, options))
	return errors.Join(errs...)
}

// shadowed reports whether a toolchain has gone, or would need a mount point in a folder of the user's.
func (b *rootBuilder) shadowed(toolchain string) bool {
	covers := func(m profile.Mount) bool { return m.Foreign && profile.Within(toolchain, m.Target) }
	return !exists(toolchain) || slices.ContainsFunc(b.Mounts, covers)
}
