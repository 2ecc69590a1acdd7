package profile

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// shimRoots are the version managers whose shims look for their installation under HOME,
// which a pod does not share. Those of pyenv, rbenv and the like find it by themselves.
var shimRoots = []struct{ pathSuffix, variable, root string }{
	{pathSuffix: "/.asdf/shims", variable: "ASDF_DATA_DIR", root: ".."},
	{pathSuffix: "/mise/shims", variable: "MISE_DATA_DIR", root: ".."},
	{pathSuffix: "/.volta/bin", variable: "VOLTA_HOME", root: ".."},
	{pathSuffix: "/.cargo/bin", variable: "RUSTUP_HOME", root: "../../.rustup"},
}

// HostVariables are what a container without an image gets from the user: PATH, and what makes PATH work.
func HostVariables() map[string]string {
	env := map[string]string{"PATH": os.Getenv("PATH")}
	for _, dir := range filepath.SplitList(env["PATH"]) {
		for _, shim := range shimRoots {
			if strings.HasSuffix(dir, shim.pathSuffix) {
				env[shim.variable] = filepath.Join(dir, shim.root)
			}
		}
	}
	return env
}

// ViewOfHost returns what isolated pods see of this machine, on which private is the cluster's folder.
func ViewOfHost(private string) HostView {
	env := HostVariables()
	var roots []string
	for _, shim := range shimRoots {
		roots = append(roots, env[shim.variable])
	}
	return newHostView(env["PATH"], roots, os.Getenv("HOME"), private)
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
