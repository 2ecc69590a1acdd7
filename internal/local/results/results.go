// Package results hands the user what pods have written to claims.
//
// During a run, the data of each claim is in NAMESPACE/NAME/UID below one folder, where it outlasts its claim and needs
// no API server to be named.
package results

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/docker/go-units"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Dir is the name of that folder within a cluster's.
const Dir = "results"

const shownOmissions = 20

// Folder returns where a claim's data is, below a cluster's folder.
func Folder(claim metav1.Object) string {
	return filepath.Join(Dir, claim.GetNamespace(), claim.GetName(), string(claim.GetUID()))
}

// Claim is one that a pod has mounted.
type Claim struct {
	// Name is NAMESPACE/NAME.
	Name string

	folder  string
	changed time.Time
}

// List returns the claims in a folder of results. Of those that have had one name in turn, the last comes last.
func List(dir string) (claims []Claim, err error) {
	folders, err := fs.Glob(os.DirFS(dir), "*/*/*")
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		info, err := os.Lstat(filepath.Join(dir, folder))
		if err != nil {
			return nil, err
		}
		claim := Claim{Name: filepath.Dir(folder), folder: filepath.Join(dir, folder), changed: info.ModTime()}
		claims = append(claims, claim)
	}
	slices.SortStableFunc(claims, func(a, b Claim) int { return a.changed.Compare(b.changed) })
	return claims, nil
}

// Empty is false for a claim that a pod has closed to this user, since that may hold anything.
func (c Claim) Empty() bool {
	folder, err := os.Open(c.folder)
	if err != nil {
		return false
	}
	defer func() { _ = folder.Close() }()
	_, err = folder.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

// SaveMain saves the folder of results args[0] in args[1], and tells the user of that on standard output. As the root
// of the pods' user namespace, it can read what any of their users wrote, and what it makes belongs to this user.
func SaveMain(_ context.Context, args []string) error { return save(args[0], args[1], os.Stdout) }

// save goes on after a failure, since the other claims are still worth having.
func save(dir, outputDir string, notices io.Writer) error {
	claims, err := List(dir)
	for _, claim := range claims {
		if failure := claim.saveAs(filepath.Join(outputDir, claim.Name), notices); failure != nil {
			err = errors.Join(err, fmt.Errorf("claim %s: %w", claim.Name, failure))
		}
	}
	return err
}

// saveAs gives a copy its name only once it is whole.
func (c Claim) saveAs(target string, notices io.Writer) error {
	say := func(format string, args ...any) { _, _ = fmt.Fprintf(notices, format+"\n", args...) }
	if err := os.MkdirAll(filepath.Dir(target), 0o750); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(target), ".partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(staging) }()
	staged := filepath.Join(staging, "data")
	tally, err := copyTree(c.folder, staged)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(target); err == nil {
		backup := backupName(target)
		if err := os.Rename(target, backup); err != nil {
			return err
		}
		say("Moved the earlier %s to %s", target, backup)
	}
	if err := os.Rename(staged, target); err != nil {
		return err
	}
	say("Saved the claim %s in %s (files: %d, %s)", c.Name, target, tally.files, units.HumanSize(float64(tally.bytes)))
	for _, omission := range tally.omissions[:min(len(tally.omissions), shownOmissions)] {
		say("  Left out %s", omission)
	}
	if len(tally.omissions) > shownOmissions {
		say("  and %d more that hold no data", len(tally.omissions)-shownOmissions)
	}
	return nil
}

// backupName numbers backups as cp and mv do. No claim can have such a name.
func backupName(path string) string {
	for n := 1; ; n++ {
		name := fmt.Sprintf("%s.~%d~", path, n)
		if _, err := os.Lstat(name); err != nil {
			return name
		}
	}
}
