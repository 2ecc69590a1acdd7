package main

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	layerCount = 4
	fileSize   = 64 << 10
)

func startRegistry(dir string) *httptest.Server {
	quiet := registry.Logger(log.New(io.Discard, "", 0))
	return httptest.NewServer(registry.New(quiet, registry.WithBlobHandler(registry.NewDiskBlobHandler(dir))))
}

// pushImage makes an image whose files add up to size bytes.
func pushImage(dir, imageName string, size int) error {
	config := &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}}
	// umoci takes only OCI's media types, and skopeo should not have to convert.
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(base, config)
	if err != nil {
		return err
	}
	for number := range layerCount {
		path := filepath.Join(dir, fmt.Sprint("layer-", number))
		if err := writeLayer(path, number, size/layerCount/fileSize); err != nil {
			return err
		}
		layer, err := tarball.LayerFromFile(path, tarball.WithMediaType(types.OCILayer))
		if err != nil {
			return err
		}
		image, err = mutate.AppendLayers(image, layer)
		if err != nil {
			return err
		}
	}
	ref, err := name.ParseReference(imageName)
	if err != nil {
		return err
	}
	return remote.Write(ref, image)
}

// writeLayer writes files that compress to about half, since half of each is noise.
func writeLayer(path string, number, files int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	compressed, _ := gzip.NewWriterLevel(file, gzip.BestSpeed)
	archive := tar.NewWriter(compressed)
	noise := rand.NewChaCha8([32]byte{byte(number)})
	content := make([]byte, fileSize)
	for i := range files {
		_, _ = noise.Read(content[:fileSize/2])
		header := &tar.Header{Name: fmt.Sprintf("data/%d/%d/%d", number, i/100, i), Mode: 0o644, Size: fileSize}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(content); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}
