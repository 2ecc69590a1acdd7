package profile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// SystemDirs are all that containers see of the host, but for toolchains.
var SystemDirs = []string{"/bin", "/etc", "/lib", "/lib32", "/lib64", "/libx32", "/nix", "/opt", "/sbin", "/usr"}

// installationMarks identify a folder that holds nothing but a toolchain: a virtualenv, conda,
// a version manager, Go, a JDK, Homebrew.
var installationMarks = []string{"pyvenv.cfg", "conda-meta", "shims", "pkg/tool", "lib/modules", "Cellar"}

// HostView is the part of the host's files that containers see.
type HostView struct {
	// Toolchains are shown read-only, wherever they are.
	Toolchains []string
	// Home is hidden unless the user mounts it, and Private even then.
	Home, Private string
}

// newHostView finds what the programs in the folders of a PATH need, and shows the further folders too.
func newHostView(path string, further []string, home, private string) HostView {
	v := HostView{Home: resolved(home), Private: resolved(private)}
	seen := map[string]bool{}
	for _, dir := range filepath.SplitList(path) {
		v.addPrograms(filepath.Clean(dir), seen)
	}
	for _, dir := range further {
		v.add(dir)
	}
	slices.Sort(v.Toolchains)
	all := slices.Compact(v.Toolchains)
	v.Toolchains = slices.DeleteFunc(slices.Clone(all), func(dir string) bool {
		return slices.ContainsFunc(all, func(other string) bool { return other != dir && Within(dir, other) })
	})
	return v
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil && path != "" {
		return target
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Shows reports whether containers see the host's file at a path.
func (v HostView) Shows(path string) bool {
	holds := func(dir string) bool { return Within(path, dir) }
	return slices.ContainsFunc(v.Toolchains, holds) ||
		(slices.ContainsFunc(SystemDirs, holds) && !slices.ContainsFunc(v.Hidden(), holds))
}

// Hidden returns the folders that containers do not see even within a system folder.
// The home of a system account, such as / or /usr/sbin, is not among them.
func (v HostView) Hidden() []string {
	if strings.Count(v.Home, "/") < 2 || strings.HasSuffix(v.Home, "bin") {
		return []string{v.Private}
	}
	return []string{v.Private, v.Home}
}

// showable reports whether a folder exists, and is not so broad that it has more in it than programs.
func (v HostView) showable(dir string) bool {
	target := resolved(dir)
	holds := func(path string) bool { return Within(path, target) }
	broad := slices.ContainsFunc([]string{v.Home, v.Private, resolved(os.TempDir()), "/tmp"}, holds)
	return !broad && !Within(target, v.Private) && filepath.IsAbs(dir) && exists(dir)
}

func (v *HostView) add(dir string) {
	if !v.showable(dir) {
		return
	}
	for _, path := range []string{dir, resolved(dir)} {
		if !v.Shows(path) {
			v.Toolchains = append(v.Toolchains, path)
		}
	}
}

func (v *HostView) addPrograms(dir string, seen map[string]bool) {
	if seen[dir] {
		return
	}
	seen[dir] = true
	if !v.showable(dir) {
		return
	}
	v.add(dir)
	prefix := filepath.Dir(dir)
	if slices.ContainsFunc(installationMarks, func(mark string) bool { return exists(filepath.Join(prefix, mark)) }) {
		v.add(prefix)
	} else if strings.HasSuffix(dir, "bin") && prefix != v.Home {
		// A project's bin must not bring the project along, nor ~/.cargo/bin the credentials beside it.
		for _, sibling := range []string{"lib", "lib64", "libexec", "include"} {
			v.add(filepath.Join(prefix, sibling))
		}
	}
	// A virtualenv's interpreter, and what pipx installs, are links into other toolchains.
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() != os.ModeSymlink {
			continue
		}
		target, _ := os.Readlink(filepath.Join(dir, entry.Name()))
		if !filepath.IsAbs(target) {
			target = filepath.Join(resolved(dir), target)
		}
		if next := filepath.Dir(target); strings.HasSuffix(next, "bin") {
			v.addPrograms(next, seen)
		} else if info, err := os.Stat(target); err == nil && !info.IsDir() && !v.Shows(target) {
			v.add(target)
		}
	}
}
