package image

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// The files that list the images of a Docker archive and of an OCI archive. Newer Docker writes both.
const (
	dockerListing = "manifest.json"
	ociListing    = "index.json"
)

var errNoArchive = errors.New("it is not an archive of images")

// imagesIn returns the images of an archive by name. Those that have no name are left out.
func imagesIn(ctx context.Context, files tarIndex) (map[string]contents, error) {
	switch {
	case files.find(dockerListing) != nil:
		return dockerImages(files)
	case files.find(ociListing) != nil:
		return ociImages(ctx, files)
	default:
		return nil, errNoArchive
	}
}

func dockerImages(files tarIndex) (map[string]contents, error) {
	var listing tarball.Manifest
	if err := files.decode(dockerListing, &listing); err != nil {
		return nil, err
	}
	images := map[string]contents{}
	for _, entry := range listing {
		image, err := dockerImage(files, entry)
		if err != nil {
			return nil, err
		}
		for _, name := range entry.RepoTags {
			images[name] = image
		}
	}
	return images, nil
}

func dockerImage(files tarIndex, entry tarball.Descriptor) (contents, error) {
	config, err := readDocument(files.open(entry.Config))
	if err != nil {
		return contents{}, err
	}
	digest, _, err := v1.SHA256(bytes.NewReader(config))
	if err != nil {
		return contents{}, err
	}
	var layers []layer
	for _, name := range entry.Layers {
		open := func(context.Context) (io.ReadCloser, error) { return files.open(name) }
		layers = append(layers, layer{size: files.size(name), open: open})
	}
	return describe(digest, config, layers)
}

// bareTag matches what is a tag and no name. An OCI archive may give either, and any other single word could be both.
var bareTag = regexp.MustCompile(`^(latest|v?\d+([._-][\w.-]*)?)$`)

func ociImages(ctx context.Context, files tarIndex) (map[string]contents, error) {
	var listing v1.IndexManifest
	if err := files.decode(ociListing, &listing); err != nil {
		return nil, err
	}
	images := map[string]contents{}
	var tag string
	for _, entry := range listing.Manifests {
		// Where containerd has written the archive, the standard annotation has only the tag.
		name := cmp.Or(
			entry.Annotations["io.containerd.image.name"],
			entry.Annotations["org.opencontainers.image.ref.name"],
		)
		if name == "" {
			continue
		}
		if bareTag.MatchString(name) {
			tag = name
			continue
		}
		image, err := readImage(ctx, ociArchive{files: files}, entry)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		images[name] = image
	}
	if len(images) == 0 && tag != "" {
		return nil, fmt.Errorf("%w, only the tag %q", errUnnamed, tag)
	}
	return images, nil
}

// ociArchive is a source whose blobs are the files of an archive.
type ociArchive struct{ files tarIndex }

func (a ociArchive) manifest(ctx context.Context, digest v1.Hash) ([]byte, error) {
	return readDocument(a.blob(ctx, digest))
}

func (a ociArchive) blob(_ context.Context, digest v1.Hash) (io.ReadCloser, error) {
	return a.files.open(path.Join("blobs", digest.Algorithm, digest.Hex))
}
