// Package image pulls OCI images, and keeps them unpacked in the user's cache folder.
//
// A store is a folder that any number of processes may use at once:
//
//	lock            held shared while an image is looked up or added, and exclusively by Prune
//	names/HASH      a record, which gives a name its configuration and layers
//	layers/ID/      an unpacked layer, locked shared by every process that runs pods on it
//	locks/ID        held by the one process that is adding that layer
//	partial/ID-*/   a layer that is being added or removed
//
// A layer appears by a rename, after it is verified and on disk, and a record is written after its layers.
// So whatever ends a process leaves at most a partial folder, which the next pull of that layer or Prune removes.
package image

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/singleflight"

	"muster.dev/muster/internal/local/profile"
	"muster.dev/muster/internal/local/sandbox"
)

const (
	// storeFormat begins the name of a store. A later format gets a folder of its own.
	storeFormat = "v1-"

	lockFile   = "lock"
	namesDir   = "names"
	layersDir  = "layers"
	locksDir   = "locks"
	partialDir = "partial"
)

// Options configure a store.
type Options struct {
	// Cache is the folder of all stores.
	Cache string
	// Unpacker is a command that runs UnpackMain.
	Unpacker []string
	Display  Display
	// CheckOnce asks a registry about a name only once, whatever the pull policy. All pods then get one version.
	CheckOnce bool
	// WithoutPods is set for a command that runs no pods, and so takes neither Secrets nor archives.
	WithoutPods bool
}

// Store is the images of this user. Those that it has handed out cannot be pruned until it is closed.
type Store struct {
	folder
	options  Options
	progress *progress
	pulls    singleflight.Group
	// downloads has a token for each layer that is being downloaded.
	downloads chan struct{}

	mu sync.Mutex
	// pinned has the names that no registry is asked about again.
	pinned map[string]record
	inUse  map[string]*os.File
}

// record is a name's entry in the store.
type record struct {
	Name string
	// Digest is what the name resolved to: a manifest or an index, or for a Docker archive the configuration.
	Digest string
	Added  time.Time
	Config profile.Image
	// Layers are IDs, from the lowest up.
	Layers []string
}

// DefaultCache returns the folder for images in the user's cache.
func DefaultCache() (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no cache folder for images: %w", err)
	}
	return filepath.Join(dir, "muster", "images"), nil
}

// Open makes nothing on disk.
func Open(options Options) *Store {
	const parallelDownloads = 4
	return &Store{
		options:   options,
		folder:    folder(filepath.Join(options.Cache, storeName(sandbox.Users()))),
		progress:  &progress{display: options.Display},
		downloads: make(chan struct{}, parallelDownloads),
		pinned:    map[string]record{},
		inUse:     map[string]*os.File{},
	}
}

// storeName tells ranges of users apart, because the owners of files depend on them.
func storeName(users profile.Users) string {
	return storeFormat + hashOf(fmt.Sprint(users.UIDs, users.GIDs))[:12]
}

func hashOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// Close lets the images that were handed out be pruned.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, lock := range s.inUse {
		_ = lock.Close()
	}
	clear(s.inUse)
	clear(s.pinned)
}

// share keeps Prune away until the returned file is closed.
func (s *Store) share(ctx context.Context) (*os.File, error) {
	// Layers have setuid programs, which no other user of the machine may reach.
	for _, dir := range []string{namesDir, layersDir, locksDir, partialDir} {
		if err := os.MkdirAll(s.path(dir), 0o700); err != nil {
			return nil, err
		}
	}
	return awaitLock(ctx, s.path(lockFile), syscall.LOCK_SH)
}

func (s *Store) hasLayer(id string) bool {
	_, err := os.Stat(s.path(layersDir, id))
	return err == nil
}

// find treats a damaged record, or one whose layers were removed by hand, as an image that is yet to be pulled.
func (s *Store) find(name string) (record, bool) {
	found, err := readRecord(s.path(namesDir, hashOf(name)))
	if err != nil {
		return record{}, false
	}
	for _, id := range found.Layers {
		if !s.hasLayer(id) {
			return record{}, false
		}
	}
	return found, true
}

func readRecord(path string) (record, error) {
	var r record
	data, err := os.ReadFile(path)
	if err != nil {
		return r, err
	}
	err = json.Unmarshal(data, &r)
	return r, err
}

func (s *Store) save(r record) error {
	file, err := os.CreateTemp(s.path(partialDir), "record-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := errors.Join(json.NewEncoder(file).Encode(r), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), s.path(namesDir, hashOf(r.Name)))
}

// use returns a record's image, and keeps its layers from being pruned. The caller shares the store.
func (s *Store) use(r record) (profile.Image, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range r.Layers {
		if s.inUse[id] != nil {
			continue
		}
		lock, err := tryLock(s.path(layersDir, id), syscall.LOCK_SH)
		if err != nil {
			return profile.Image{}, err
		}
		s.inUse[id] = lock
	}
	image := r.Config
	image.Layers = s.foldersOf(r.Layers)
	return image, nil
}

func (s *Store) foldersOf(ids []string) []string {
	var folders []string
	for _, id := range ids {
		folders = append(folders, s.path(layersDir, id, sandbox.LayerFiles))
	}
	return folders
}

func (s *Store) pin(r record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pinned[r.Name] = r
}

func (s *Store) findPinned(name string) (record, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, found := s.pinned[name]
	return r, found
}
