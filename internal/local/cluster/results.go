package cluster

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"muster.dev/muster/internal/local/results"
	"muster.dev/muster/internal/local/sandbox"
)

// Results ends every pod, and returns the claims that they have mounted. It is for a temporary cluster.
func (c *Cluster) Results() ([]results.Claim, error) {
	c.stopNodes()
	return results.List(c.folder.path(results.Dir))
}

// SaveResults copies those claims to a folder, and returns what the user should be told. If it fails, their data
// outlasts the cluster, at a path that the error names.
func (c *Cluster) SaveResults(outputDir string) (notices string, err error) {
	source := c.folder.path(results.Dir)
	cmd := exec.Command(c.options.Executable, ChildCommand, string(Saver), source, outputDir)
	var output, complaint strings.Builder
	cmd.Stdout = &output
	cmd.Stderr = &complaint
	_, err = sandbox.Start(cmd)
	if err == nil {
		err = cmd.Wait()
	}
	notices = strings.TrimSpace(output.String())
	if err == nil {
		return notices, nil
	}
	if complaint.Len() > 0 {
		err = errors.New(strings.TrimSpace(complaint.String()))
	}
	return notices, fmt.Errorf("%w\nThe data of the claims is kept in %s", err, c.rescue(source))
}

// rescue moves a folder out of the cluster's, and returns its path. On a full disk even that can fail, and then all of
// the cluster's folder stays.
func (c *Cluster) rescue(dir string) string {
	refuge := c.folder.root + "-" + filepath.Base(dir)
	if err := errors.Join(os.Chmod(dir, 0o700), os.Rename(dir, refuge)); err != nil {
		c.folder.keep()
		return dir
	}
	return refuge
}
