package profile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestToolchainsAreShownWithoutWhatLiesBesideThem(t *testing.T) {
	home := resolved(t.TempDir())
	files := map[string]bool{
		".pyenv/shims/python":         true,
		".pyenv/versions/3/lib/os.py": true,
		"go/bin/tool":                 true,
		"go/src/secret":               false,
		"project/bin/run":             true,
		"project/.env":                false,
		"project/.venv/pyvenv.cfg":    true,
		"project/.venv/bin/activate":  true,
		"uv/cpython/bin/python":       true,
		"uv/cpython/lib/os.py":        true,
		"uv/credentials":              false,
		".cargo/bin/cargo":            true,
		".cargo/credentials.toml":     false,
		"bin/script":                  true,
		"lib/notes":                   false,
		".ssh/id":                     false,
	}
	for name := range files {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(home+"/uv/cpython/bin/python", home+"/project/.venv/bin/python"); err != nil {
		t.Fatal(err)
	}
	const path = "~/.pyenv/shims:~/go/bin:~/project/bin:~/project/.venv/bin:~/.cargo/bin:~/bin:~:.:/"
	view := newHostView(strings.ReplaceAll(path, "~", home), nil, home, "/usr/local/cluster")
	for name, want := range files {
		if got := view.Shows(filepath.Join(home, name)); got != want {
			t.Errorf("%s is shown: %t, want %t", name, got, want)
		}
	}
	outside := map[string]bool{"/usr/bin/sh": true, "/usr/local/cluster/kubeconfig": false, "/run/docker.sock": false}
	for path, want := range outside {
		if got := view.Shows(path); got != want {
			t.Errorf("%s is shown: %t, want %t", path, got, want)
		}
	}
}
