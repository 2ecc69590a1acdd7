package image

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/distribution/reference"
)

var errUnnamed = errors.New("no image in it has a name")

// Load adds the images in an archive from Docker, Podman or skopeo, and returns their names.
// Until the store is closed, it asks no registry about those names.
func (s *Store) Load(ctx context.Context, path string) ([]string, error) {
	names, err := s.load(ctx, path)
	var remedy string
	switch {
	case err == nil:
		return names, nil
	case errors.Is(err, errNoArchive), errors.Is(err, errUnnamed), errors.Is(err, os.ErrNotExist),
		errors.Is(err, syscall.EISDIR):
		remedy = "Write an archive with 'docker save NAME:TAG -o FILE', with 'podman save', " +
			"or with 'skopeo copy SOURCE oci-archive:FILE:NAME:TAG'."
	default:
		remedy = s.localRemedy(err)
	}
	return nil, fmt.Errorf("cannot load %s: %w. %s", path, err, remedy)
}

func (s *Store) load(ctx context.Context, path string) ([]string, error) {
	shared, err := s.share(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = shared.Close() }()
	file, files, err := s.openArchive(ctx, path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	images, err := imagesIn(ctx, files)
	if err != nil {
		return nil, err
	}
	if len(images) == 0 {
		return nil, errUnnamed
	}
	var loaded []string
	for _, given := range slices.Sorted(maps.Keys(images)) {
		// Podman puts this prefix on the images that it builds, and finds them without it too.
		for _, text := range slices.Compact([]string{given, strings.TrimPrefix(given, "localhost/")}) {
			name, err := s.loadImage(ctx, text, images[given])
			if err != nil {
				return nil, err
			}
			loaded = append(loaded, name)
		}
	}
	return loaded, nil
}

func (s *Store) loadImage(ctx context.Context, text string, image contents) (string, error) {
	name, err := reference.ParseDockerRef(text)
	if err != nil {
		return "", fmt.Errorf("%q is not the name of an image: %w", text, err)
	}
	added, err := s.add(ctx, name, image, loading)
	if err != nil {
		return "", err
	}
	if _, err := s.use(added); err != nil {
		return "", err
	}
	s.pin(added)
	return reference.FamiliarString(name), nil
}

// openArchive reads a plain tar file in place. One that is compressed or comes through a pipe is copied first.
func (s *Store) openArchive(ctx context.Context, path string) (*os.File, tarIndex, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, tarIndex{}, err
	}
	if !isPlainFile(file) {
		plain, err := s.decompressed(ctx, file)
		_ = file.Close()
		if err != nil {
			return nil, tarIndex{}, err
		}
		file = plain
	}
	files, err := indexTar(file)
	if err != nil {
		_ = file.Close()
		return nil, tarIndex{}, fmt.Errorf("%w, or is cut short (%w)", errNoArchive, err)
	}
	return file, files, nil
}

func isPlainFile(file *os.File) bool {
	start := make([]byte, len(zstdMagic))
	_, err := file.ReadAt(start, 0)
	return err == nil && !bytes.HasPrefix(start, gzipMagic) && !bytes.HasPrefix(start, zstdMagic)
}

// decompressed returns a file that has no name, and so cannot be left behind.
func (s *Store) decompressed(ctx context.Context, from io.Reader) (*os.File, error) {
	plain, err := decompress(observedReader{Reader: from, observe: func(int) error { return context.Cause(ctx) }})
	if err != nil {
		return nil, err
	}
	defer func() { _ = plain.Close() }()
	file, err := os.CreateTemp(s.path(partialDir), "archive-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name())
	_, err = io.Copy(file, plain)
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
