// Command image builds the controller's container image, with no daemon and no base image. It writes an OCI archive,
// or pushes to a registry.
package main

import (
	"archive/tar"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

var (
	output        = flag.String("o", "", "the archive to write (default "+program+".tar)")
	destination   = flag.String("push", "", "push to this REGISTRY/REPOSITORY:TAG instead, with Docker's logins")
	architectures = flag.String("arch", runtime.GOARCH, "the nodes' architectures, such as amd64,arm64")
	version       = flag.String("version", "", "the version that the controller reports (default: Go's for the commit)")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	deliver, err := chooseDelivery()
	if err != nil {
		return err
	}
	index, err := build(strings.Split(*architectures, ","), *version)
	if err != nil {
		return err
	}
	return deliver(index)
}

// chooseDelivery refuses bad flags before the build, which takes minutes.
func chooseDelivery() (func(v1.ImageIndex) error, error) {
	if *destination == "" {
		return func(index v1.ImageIndex) error { return writeArchive(cmp.Or(*output, program+".tar"), index) }, nil
	}
	if *output != "" {
		return nil, errors.New("give -o or -push, and not both")
	}
	// Without a registry in the name, the image would go to Docker Hub.
	tag, err := name.NewTag(*destination, name.StrictValidation)
	if err != nil {
		return nil, fmt.Errorf("-push must be REGISTRY/REPOSITORY:TAG: %w", err)
	}
	logins := remote.WithAuthFromKeychain(authn.DefaultKeychain)
	return func(index v1.ImageIndex) error { return remote.WriteIndex(tag, index, logins) }, nil
}

func writeArchive(path string, index v1.ImageIndex) error {
	manifest, err := index.IndexManifest()
	if err != nil {
		return err
	}
	// Tools expect one entry at the top of an archive.
	if len(manifest.Manifests) > 1 {
		index = mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: index})
	}
	dir, err := os.MkdirTemp("", "muster-layout-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if _, err := layout.Write(dir, index); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(file)
	return errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), file.Close())
}
