package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// systemDirs are all that containers see of the host, but for toolchains.
var systemDirs = []string{"/bin", "/etc", "/lib", "/lib32", "/lib64", "/libx32", "/nix", "/opt", "/sbin", "/usr"}

// installationMarks tell a folder that holds nothing but a toolchain: a virtualenv, conda, a version manager, Go, a
// JDK, Homebrew.
var installationMarks = []string{"pyvenv.cfg", "conda-meta", "shims", "pkg/tool", "lib/modules", "Cellar"}

// HostView is the part of the host's files that containers see.
type HostView struct {
	// Toolchains are shown read-only, wherever they are.
	Toolchains []string
	// Home is hidden unless the user mounts it, and Private even then.
	Home, Private string
}

// NewHostView finds what the programs in the folders of a PATH need, and shows the further folders too.
func NewHostView(path string, further []string, home, private string) HostView {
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
		(slices.ContainsFunc(systemDirs, holds) && !slices.ContainsFunc(v.hidden(), holds))
}

// hidden leaves out the home of a system account, such as / or /usr/sbin.
func (v HostView) hidden() []string {
	if strings.Count(v.Home, "/") < 2 || strings.HasSuffix(v.Home, "bin") {
		return []string{v.Private}
	}
	return []string{v.Private, v.Home}
}

// add never shows a folder that has more in it than programs.
func (v *HostView) add(dir string) (added bool) {
	target := resolved(dir)
	broad := Within(v.Home, target) || Within(v.Private, target) || Within(target, v.Private) ||
		Within(resolved(os.TempDir()), target) ||
		target == "/tmp"
	if broad || !filepath.IsAbs(dir) || !exists(dir) {
		return false
	}
	for _, path := range []string{dir, target} {
		if !v.Shows(path) {
			v.Toolchains = append(v.Toolchains, path)
		}
	}
	return true
}

func (v *HostView) addPrograms(dir string, seen map[string]bool) {
	if seen[dir] {
		return
	}
	seen[dir] = true
	if !v.add(dir) {
		return
	}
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
