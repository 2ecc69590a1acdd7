package main

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const program = "muster-controller"

// build returns an index with one image for each architecture.
func build(architectures []string, version string) (v1.ImageIndex, error) {
	// Go would take an empty one for that of this machine.
	if slices.Contains(architectures, "") {
		return nil, fmt.Errorf("-arch has an empty name: %q", architectures)
	}
	var images []mutate.IndexAddendum
	for _, architecture := range architectures {
		platform := v1.Platform{OS: "linux", Architecture: architecture}
		binary, err := compile(platform, version)
		if err != nil {
			return nil, fmt.Errorf("compile the controller for %s: %w", platform, err)
		}
		image, err := assemble(binary, platform)
		if err != nil {
			return nil, err
		}
		images = append(images, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	return mutate.AppendManifests(empty.Index, images...), nil
}

func compile(platform v1.Platform, version string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "muster-image-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary := filepath.Join(dir, program)
	// These are the flags of a release, so the two share their build cache.
	link := "-ldflags=-s -w -X muster.dev/muster/internal/version.release=" + version
	cmd := exec.Command("go", "build", "-trimpath", link, "-o", binary, "muster.dev/muster/cmd/"+program)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+platform.OS, "GOARCH="+platform.Architecture)
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(binary)
}

func assemble(content []byte, platform v1.Platform) (v1.Image, error) {
	var packed bytes.Buffer
	files := tar.NewWriter(&packed)
	// The writer keeps its first error for Close.
	_ = files.WriteHeader(&tar.Header{Name: program, Mode: 0o555, Size: int64(len(content))})
	_, _ = files.Write(content)
	if err := files.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(base, &v1.ConfigFile{
		OS:           platform.OS,
		Architecture: platform.Architecture,
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{Entrypoint: []string{"/" + program}, User: "65532:65532"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}
