//go:build slow

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"muster.dev/muster/internal/local/sandbox"
)

const (
	rootUser     = "root"
	ordinaryUser = "an ordinary user"
)

// desk is a user's home, with the test's programs on PATH.
type desk struct {
	t         *testing.T
	home, bin string
	// credential is nil for the user who runs the test.
	credential *syscall.Credential
}

// newDesk skips the test if it cannot become that user.
func newDesk(t *testing.T, user string) *desk {
	const nobody = 65534
	dir := must(os.MkdirTemp("", "desk-"))(t)
	t.Cleanup(func() { check(t, sandbox.RemoveFromOutside(dir)) })
	d := &desk{t: t, home: filepath.Join(dir, "home"), bin: filepath.Join(dir, "bin")}
	check(t, os.Chmod(dir, 0o755))
	check(t, os.Mkdir(d.home, 0o755))
	check(t, os.Mkdir(d.bin, 0o755))
	for _, program := range []string{"muster", "kubectl", "socket"} {
		check(t, os.Link(must(exec.LookPath(program))(t), filepath.Join(d.bin, program)))
	}
	isRoot := os.Geteuid() == 0
	switch {
	case isRoot == (user == rootUser):
		return d
	case !isRoot || !sandbox.Users().UIDs.Has(nobody):
		t.Skip("the test cannot become ", user)
	}
	d.credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	check(t, os.Chown(d.home, nobody, nobody))
	return d
}

// muster runs in the home, and returns the output of a run that has succeeded.
func (d *desk) muster(args ...string) string {
	cmd := exec.CommandContext(d.t.Context(), filepath.Join(d.bin, "muster"), args...)
	cmd.Dir = d.home
	// Go's own resolver asks no daemon of this machine.
	cmd.Env = []string{"HOME=" + d.home, "PATH=" + d.bin + ":/usr/bin:/bin", "GODEBUG=netdns=go"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: d.credential}
	output, err := cmd.CombinedOutput()
	if err != nil {
		d.t.Fatalf("%v:\n%s", err, output)
	}
	return string(output)
}
