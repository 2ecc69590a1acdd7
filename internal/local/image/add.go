package image

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/distribution/reference"
	"github.com/docker/go-units"
	"golang.org/x/sync/errgroup"

	"muster.dev/muster/internal/local/sandbox"
)

// blobFile is a layer as it was downloaded, in its partial folder.
const blobFile = "blob"

// activity has the words in which the user hears of an image being added.
type activity struct{ begun, done string }

var (
	pulling = activity{begun: "Pulling", done: "Pulled"}
	loading = activity{begun: "Loading", done: "Loaded"}
)

// transfer is a layer that this process is adding.
type transfer struct {
	layer
	// index is the layer's place in its image, from 0 for the lowest.
	index int
	lock  *os.File
	dir   string
	bar   *bar
	// downloaded is closed when the blob is whole.
	downloaded chan struct{}
}

// add puts an image into the store under a name. The caller shares the store.
func (s *Store) add(ctx context.Context, name reference.Named, image contents, words activity) (record, error) {
	r := record{Name: name.String(), Digest: image.digest.String(), Added: time.Now(), Config: image.config}
	r.Config.ID = name.Name() + "@" + r.Digest
	for _, l := range image.layers {
		r.Layers = append(r.Layers, l.id)
	}
	transfers, err := s.claim(ctx, image.layers)
	defer discard(transfers)
	if err != nil {
		return record{}, err
	}
	if len(transfers) > 0 {
		title := reference.FamiliarString(name)
		s.options.Display.Notice("%s %s: %s", words.begun, title, totalSize(transfers))
		start := time.Now()
		if err := s.transferAll(ctx, title, r.Layers, transfers); err != nil {
			return record{}, err
		}
		s.options.Display.Notice("%s %s in %.1fs", words.done, title, time.Since(start).Seconds())
	}
	return r, s.save(r)
}

func totalSize(transfers []*transfer) string {
	var total int64
	for _, t := range transfers {
		total += t.size
	}
	return units.HumanSize(float64(total))
}

// claim locks the layers that the store lacks, and waits for those that someone else is adding.
// Everyone locks from the lowest layer up, so no two can wait for each other.
func (s *Store) claim(ctx context.Context, layers []layer) ([]*transfer, error) {
	var transfers []*transfer
	for i, l := range layers {
		lock, err := awaitLock(ctx, s.path(locksDir, l.id), syscall.LOCK_EX)
		if err != nil {
			return transfers, err
		}
		if s.hasLayer(l.id) {
			_ = lock.Close()
			continue
		}
		t := &transfer{layer: l, index: i, lock: lock, downloaded: make(chan struct{})}
		transfers = append(transfers, t)
		s.removePartial(l.id + "-")
		t.dir, err = os.MkdirTemp(s.path(partialDir), l.id+"-")
		if err != nil {
			return transfers, err
		}
	}
	return transfers, nil
}

// removePartial frees what a process that was killed has left of a layer. What it cannot remove is left to Prune.
func (s *Store) removePartial(prefix string) {
	for _, name := range s.list(partialDir) {
		if strings.HasPrefix(name, prefix) {
			_ = sandbox.RemoveFromOutside(s.path(partialDir, name))
		}
	}
}

// discard removes the layers that were not completed, and unlocks them.
func discard(transfers []*transfer) {
	for _, t := range transfers {
		_ = sandbox.RemoveFromOutside(t.dir)
		_ = t.lock.Close()
	}
}

// transferAll downloads layers in parallel, and meanwhile unpacks them in order. ids are all of the image's.
func (s *Store) transferAll(ctx context.Context, title string, ids []string, transfers []*transfer) error {
	for _, t := range transfers {
		t.bar = s.progress.add(fmt.Sprintf("%s, layer %d", title, t.index+1), t.size)
		defer t.bar.remove()
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.unpackAll(ctx, ids, transfers) })
	// Downloads start in order, since the lowest layer is needed first.
	for _, t := range transfers {
		select {
		case s.downloads <- struct{}{}:
		case <-ctx.Done():
			return group.Wait()
		}
		group.Go(func() error {
			defer func() { <-s.downloads }()
			return t.annotate(t.download(ctx))
		})
	}
	return group.Wait()
}

func (t *transfer) annotate(err error) error {
	if err != nil {
		return fmt.Errorf("layer %d: %w", t.index+1, err)
	}
	return nil
}

func (s *Store) unpackAll(ctx context.Context, ids []string, transfers []*transfer) error {
	unpacker, err := startUnpacker(ctx, s.options.Unpacker)
	if err != nil {
		return err
	}
	defer unpacker.stop()
	for _, t := range transfers {
		select {
		case <-t.downloaded:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		t.bar.enter(unpackingStep)
		order := unpackOrder{Dir: t.dir, Lower: s.foldersOf(ids[:t.index]), DiffID: t.diffID, Users: sandbox.Users()}
		if err := unpacker.unpack(order); err != nil {
			return t.annotate(err)
		}
		if err := os.Rename(t.dir, s.path(layersDir, t.id)); err != nil {
			return err
		}
		// Other images that share the layer can go on.
		_ = t.lock.Close()
		t.bar.remove()
	}
	return nil
}
