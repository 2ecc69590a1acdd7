package image

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"muster.dev/muster/internal/local/profile"
)

const (
	// maxLayers is the most that Linux stacks in one overlay.
	maxLayers = 500
	// maxDocument bounds a manifest or a configuration, which is read into memory.
	maxDocument = 16 << 20
	// maxNesting bounds indexes within indexes.
	maxNesting = 4
)

// source is a registry or an OCI archive.
type source interface {
	manifest(ctx context.Context, digest v1.Hash) ([]byte, error)
	blob(ctx context.Context, digest v1.Hash) (io.ReadCloser, error)
}

// contents describe an image that is yet to be added to the store.
type contents struct {
	digest v1.Hash
	config profile.Image
	layers []layer
}

// layer is a tar archive of changes to the layers below it.
type layer struct {
	// id names the layer together with all those below it, since its links and deletions refer to them.
	id string
	// diffID is the digest of the archive, and size its length while it is still compressed.
	diffID v1.Hash
	size   int64
	open   func(context.Context) (io.ReadCloser, error)
}

// platformError means that an image is built only for other machines.
type platformError struct{ available []string }

func (e platformError) Error() string {
	return fmt.Sprintf("it has no build for linux/%s, only for %s", runtime.GOARCH, strings.Join(e.available, ", "))
}

var errNoImage = errors.New("it is not a container image in the OCI or Docker v2 format")

// readImage follows indexes from top to the image for this machine.
func readImage(ctx context.Context, from source, top v1.Descriptor) (contents, error) {
	manifest, err := findManifest(ctx, from, top)
	if err != nil {
		return contents{}, err
	}
	if !manifest.Config.MediaType.IsConfig() {
		return contents{}, errNoImage
	}
	config, err := readDocument(from.blob(ctx, manifest.Config.Digest))
	if err != nil {
		return contents{}, err
	}
	var layers []layer
	for _, blob := range manifest.Layers {
		open := func(ctx context.Context) (io.ReadCloser, error) { return from.blob(ctx, blob.Digest) }
		layers = append(layers, layer{size: blob.Size, open: open})
	}
	return describe(top.Digest, config, layers)
}

func findManifest(ctx context.Context, from source, descriptor v1.Descriptor) (*v1.Manifest, error) {
	for range maxNesting {
		data := descriptor.Data
		if data == nil {
			fetched, err := from.manifest(ctx, descriptor.Digest)
			if err != nil {
				return nil, err
			}
			data = fetched
		}
		if !descriptor.MediaType.IsIndex() {
			return v1.ParseManifest(bytes.NewReader(data))
		}
		index, err := v1.ParseIndexManifest(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		descriptor, err = forThisMachine(index.Manifests)
		if err != nil {
			return nil, err
		}
		// Content that an index carries inline has not been checked against its digest.
		descriptor.Data = nil
	}
	return nil, errNoImage
}

// forThisMachine prefers the lowest variant, such as amd64 over amd64/v3, since every processor runs that.
func forThisMachine(builds []v1.Descriptor) (v1.Descriptor, error) {
	var suitable, unlabelled []v1.Descriptor
	var others []string
	for _, build := range builds {
		switch {
		case build.Platform == nil:
			unlabelled = append(unlabelled, build)
		case runsHere(*build.Platform):
			suitable = append(suitable, build)
		case build.Platform.OS != "unknown":
			others = append(others, build.Platform.String())
		}
	}
	slices.SortStableFunc(suitable, func(a, b v1.Descriptor) int {
		return strings.Compare(a.Platform.Variant, b.Platform.Variant)
	})
	suitable = append(suitable, unlabelled...)
	switch {
	case len(suitable) > 0:
		return suitable[0], nil
	case len(others) > 0:
		return v1.Descriptor{}, platformError{available: others}
	default:
		return v1.Descriptor{}, errNoImage
	}
}

func runsHere(platform v1.Platform) bool {
	return platform.OS == "linux" && platform.Architecture == runtime.GOARCH
}

// readDocument takes the results of opening a file.
func readDocument(file io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxDocument+1))
	if len(data) > maxDocument {
		return nil, fmt.Errorf("its description is larger than %d MiB", maxDocument>>20)
	}
	return data, err
}

// describe joins an image's configuration with its layers, and gives them their IDs.
func describe(digest v1.Hash, configJSON []byte, layers []layer) (contents, error) {
	file, err := v1.ParseConfigFile(bytes.NewReader(configJSON))
	if err != nil {
		return contents{}, fmt.Errorf("its configuration is damaged: %w", err)
	}
	if file.Architecture != "" && !runsHere(v1.Platform{OS: file.OS, Architecture: file.Architecture}) {
		return contents{}, platformError{available: []string{file.OS + "/" + file.Architecture}}
	}
	if len(layers) > maxLayers {
		return contents{}, fmt.Errorf("it has %d layers, and Linux stacks at most %d", len(layers), maxLayers)
	}
	if listed := len(file.RootFS.DiffIDs); listed != len(layers) {
		return contents{}, fmt.Errorf("it has %d layers, but its configuration lists %d", len(layers), listed)
	}
	below := ""
	for i, diffID := range file.RootFS.DiffIDs {
		layers[i].diffID = diffID
		layers[i].id = hashOf(below + " " + diffID.String())
		below = layers[i].id
	}
	config := profile.Image{
		Entrypoint: file.Config.Entrypoint,
		Cmd:        file.Config.Cmd,
		Env:        file.Config.Env,
		WorkingDir: file.Config.WorkingDir,
		User:       file.Config.User,
		StopSignal: file.Config.StopSignal,
		Volumes:    slices.Sorted(maps.Keys(file.Config.Volumes)),
	}
	return contents{digest: digest, config: config, layers: layers}, nil
}
