package image

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// Pruned is the result of Prune.
type Pruned struct {
	// InUse names the images that were kept because a cluster runs pods in them.
	Removed, InUse []string
	Freed          int64
}

// ErrNotCached means that Prune was given a name that the cache does not have.
var ErrNotCached = errors.New("no such image is cached")

// Prune removes the named images, or all if none is named, and the layers that no other image has.
// It waits for pulls that are under way, and spares what a cluster is using.
func (s *Store) Prune(ctx context.Context, names ...string) (Pruned, error) {
	var pruned Pruned
	var chosen []string
	for _, text := range names {
		name, err := parseName(text)
		if err != nil {
			return pruned, err
		}
		if _, err := os.Stat(s.path(namesDir, hashOf(name.String()))); errors.Is(err, fs.ErrNotExist) {
			return pruned, fmt.Errorf("%s: %w", text, ErrNotCached)
		}
		chosen = append(chosen, name.String())
	}
	// The files of an earlier range of users may be out of reach, which must not keep the others from being freed.
	var errs []error
	for _, f := range s.folders() {
		if ctx.Err() != nil {
			return pruned, context.Cause(ctx)
		}
		errs = append(errs, f.prune(ctx, chosen, &pruned))
	}
	return pruned, errors.Join(errs...)
}

func (f folder) prune(ctx context.Context, chosen []string, pruned *Pruned) error {
	lock, err := awaitLock(ctx, f.path(lockFile), syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	var needed []string
	for _, r := range f.records() {
		switch {
		case len(chosen) > 0 && !slices.Contains(chosen, r.Name):
			needed = append(needed, r.Layers...)
		case len(r.Layers) > 0 && f.isInUse(r.Layers[len(r.Layers)-1]):
			needed = append(needed, r.Layers...)
			pruned.InUse = append(pruned.InUse, r.title())
		default:
			if err := os.Remove(f.path(namesDir, hashOf(r.Name))); err != nil {
				return err
			}
			pruned.Removed = append(pruned.Removed, r.title())
		}
	}
	for _, id := range f.list(layersDir) {
		if slices.Contains(needed, id) || f.isInUse(id) {
			continue
		}
		pruned.Freed += f.sizeOf(id)
		// If this process is killed, half a layer must not pass for a whole one.
		if err := os.Rename(f.path(layersDir, id), f.path(partialDir, id+"-"+rand.Text())); err != nil {
			return err
		}
	}
	return errors.Join(f.empty(partialDir), f.empty(locksDir))
}
