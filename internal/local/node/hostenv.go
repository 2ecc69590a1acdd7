package node

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// shimRoots are the version managers whose shims look for their installation under HOME,
// which a pod does not share. Those of pyenv, rbenv and their kin know their own way.
var shimRoots = []struct{ pathSuffix, variable, root string }{
	{pathSuffix: "/.asdf/shims", variable: "ASDF_DATA_DIR", root: ".."},
	{pathSuffix: "/mise/shims", variable: "MISE_DATA_DIR", root: ".."},
	{pathSuffix: "/.volta/bin", variable: "VOLTA_HOME", root: ".."},
	{pathSuffix: "/.cargo/bin", variable: "RUSTUP_HOME", root: "../../.rustup"},
}

// inherited is what a pod gets from the user: PATH, and what it takes to make PATH work.
func inherited() variables {
	env := variables{"PATH": os.Getenv("PATH")}
	for _, dir := range filepath.SplitList(env["PATH"]) {
		for _, shim := range shimRoots {
			if strings.HasSuffix(dir, shim.pathSuffix) {
				env[shim.variable] = filepath.Join(dir, shim.root)
			}
		}
	}
	return env
}

// LookPath finds a program as a container would that has this PATH and working directory.
func LookPath(program, path, dir string) (string, error) {
	if strings.Contains(program, "/") {
		if !filepath.IsAbs(program) {
			program = filepath.Join(dir, program)
		}
		return exec.LookPath(program)
	}
	for _, entry := range filepath.SplitList(path) {
		if found, err := exec.LookPath(filepath.Join(entry, program)); err == nil && filepath.IsAbs(found) {
			return found, nil
		}
	}
	return "", fmt.Errorf("%q is not on PATH", program)
}
