// Command image builds the controller's container image as an OCI archive, with no daemon and no base image.
package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const program = "muster-controller"

func main() {
	output := flag.String("o", program+".tar", "the archive to write")
	architecture := flag.String("arch", runtime.GOARCH, "the nodes' architecture")
	flag.Parse()
	if err := build(*output, *architecture); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func build(output, architecture string) error {
	dir, err := os.MkdirTemp("", "muster-image-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary := filepath.Join(dir, program)
	blobs := filepath.Join(dir, "layout")
	// These are the flags of a release, so the two share their build cache.
	source := "muster.dev/muster/cmd/" + program
	compile := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", binary, source)
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+architecture)
	compile.Stderr = os.Stderr
	if err := compile.Run(); err != nil {
		return fmt.Errorf("compile the controller: %w", err)
	}
	image, err := assemble(binary, architecture)
	if err != nil {
		return err
	}
	index := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: image})
	if _, err := layout.Write(blobs, index); err != nil {
		return err
	}
	file, err := os.Create(output)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(file)
	return errors.Join(archive.AddFS(os.DirFS(blobs)), archive.Close(), file.Close())
}

func assemble(binary, architecture string) (v1.Image, error) {
	content, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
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
		OS:           "linux",
		Architecture: architecture,
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{Entrypoint: []string{"/" + program}, User: "65532:65532"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}
