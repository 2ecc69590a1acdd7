//go:build slow

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

func TestARepositoryRunsByOneCommandAndGivesItsReport(t *testing.T) {
	t.Parallel()
	needIsolation(t)
	if _, err := exec.LookPath("/usr/bin/python3"); err != nil {
		t.Skip(err)
	}
	for _, user := range []string{rootUser, ordinaryUser} {
		t.Run(user, func(t *testing.T) {
			d := newDesk(t, user)
			check(t, os.CopyFS(filepath.Join(d.home, "examples/shop"), os.DirFS("../../examples/shop")))
			output := d.muster("run", "-k", "examples/shop/ci", "--output-dir", "results")
			check(t, matchAll(output, []string{`^Deployment shop/api: 2/2 ready$`, `^Job shop/check: Complete`}))
			report := filepath.Join(d.home, "results/shop/reports/report.txt")
			const want = "ok: the shop sells tea\nok: nothing is free\n"
			if got := string(must(os.ReadFile(report))(t)); got != want {
				t.Errorf("the report is %q, want %q", got, want)
			}
			ownerOf := func(path string) uint32 { return must(os.Stat(path))(t).Sys().(*syscall.Stat_t).Uid }
			if ownerOf(report) != ownerOf(d.home) {
				t.Errorf("the report belongs to user %d", ownerOf(report))
			}
		})
	}
}
