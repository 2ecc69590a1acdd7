package image

import (
	"strings"
	"time"

	"github.com/distribution/reference"
)

// Entry is a cached image.
type Entry struct {
	Name   string    `json:"name"`
	Digest string    `json:"digest"`
	Added  time.Time `json:"added"`
	// Size is the bytes in the files of its layers, including those that other images share.
	Size int64 `json:"size"`
}

// Usage is what the cache holds.
type Usage struct {
	Images []Entry `json:"images"`
	// Size counts each layer once, also if no image has it any more.
	Size int64 `json:"size"`
}

// Usage lists the images that can be run, and adds up all that the cache holds.
func (s *Store) Usage() Usage {
	usage := Usage{Images: []Entry{}}
	for _, r := range s.records() {
		entry := Entry{Name: r.title(), Digest: r.Digest, Added: r.Added, Size: s.sizeOf(r.Layers...)}
		usage.Images = append(usage.Images, entry)
	}
	for _, f := range s.folders() {
		usage.Size += f.sizeOf(f.list(layersDir)...)
	}
	return usage
}

func (s *Store) folders() []folder {
	cache := folder(s.options.Cache)
	var folders []folder
	for _, name := range cache.list() {
		if strings.HasPrefix(name, storeFormat) {
			folders = append(folders, folder(cache.path(name)))
		}
	}
	return folders
}

// title is the name as people write it.
func (r record) title() string {
	name, err := reference.ParseDockerRef(r.Name)
	if err != nil {
		return r.Name
	}
	return reference.FamiliarString(name)
}
