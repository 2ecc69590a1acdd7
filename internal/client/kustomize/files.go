package kustomize

import (
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/yamlfile"
)

// files is the disk as one build sees it. It holds the build to the limits of any other input.
type files struct {
	filesys.FileSystem

	// size is that of the files read so far, with their aliases expanded.
	size int
	seen map[string]bool
	// tooLarge is the file that took the size over the limit.
	tooLarge string
	// malformed are the mistakes of syntax. They matter only if the build fails, since a generator takes any text.
	malformed []manifest.Obstacle

	foundKustomization bool
	// wantsOrigins is set if the user's own kustomization asks for the annotation that names an object's file.
	wantsOrigins bool
}

func newFiles() *files { return &files{FileSystem: filesys.MakeFsOnDisk(), seen: map[string]bool{}} }

// ReadFile implements filesys.FileSystem.
func (f *files) ReadFile(path string) ([]byte, error) {
	data, err := readUpToLimit(path)
	if err != nil {
		return nil, err
	}
	f.measure(path, data)
	if f.tooLarge != "" {
		return nil, yamlfile.ErrTooLarge
	}
	if !manifest.IsManifest(path) && !manifest.IsKustomization(path) {
		return data, nil
	}
	// The library would read only the first document of a file in UTF-16.
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if !f.foundKustomization && manifest.IsKustomization(path) {
		f.foundKustomization = true
		data = f.amend(data)
	}
	return data, err
}

func readUpToLimit(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, yamlfile.Limit+1))
}

// measure parses every file, since one of any name can be a resource or a patch.
func (f *files) measure(path string, data []byte) {
	name := relative(path)
	f.size += len(data)
	if f.size <= yamlfile.Limit {
		growth, malformed := manifest.CheckSyntax(name, data)
		f.size += growth
		if !f.seen[path] && (manifest.IsManifest(path) || manifest.IsKustomization(path)) {
			f.malformed = append(f.malformed, malformed...)
		}
	}
	f.seen[path] = true
	if f.size > yamlfile.Limit && f.tooLarge == "" {
		f.tooLarge = name
	}
}

// relative shortens a path below the working directory, since the library makes all paths absolute.
func relative(path string) string {
	here, _ := os.Getwd()
	if short, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}

// amend makes the outermost kustomization note the file of each object, and keep the order in which objects are
// listed, since that is the order in which jobs are submitted. It leaves a malformed one for the library to refuse.
func (f *files) amend(data []byte) []byte {
	var kustomization types.Kustomization
	if err := kustomization.Unmarshal(data); err != nil || kustomization.CheckEmpty() != nil {
		return data
	}
	f.wantsOrigins = slices.Contains(kustomization.BuildMetadata, types.OriginAnnotations)
	kustomization.BuildMetadata = append(kustomization.BuildMetadata, types.OriginAnnotations)
	if kustomization.SortOptions == nil {
		kustomization.SortOptions = &types.SortOptions{Order: types.FIFOSortOrder}
	}
	amended, err := yaml.Marshal(kustomization)
	if err != nil {
		return data
	}
	return amended
}
