// Package kustomize builds a folder as "kubectl kustomize" does, and remembers which file each object came from.
package kustomize

import (
	"fmt"
	"path/filepath"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"

	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/yamlfile"
)

// Build returns the objects of a folder. What it cannot build becomes an obstacle. The only error is
// yamlfile.ErrTooLarge.
func Build(dir string) ([]manifest.Object, []manifest.Obstacle, error) {
	source := newFiles()
	objects, obstacles, err := build(source, dir)
	switch {
	case source.tooLarge != "":
		return nil, nil, fmt.Errorf("%s: %w, with aliases expanded", source.tooLarge, yamlfile.ErrTooLarge)
	case err != nil:
		return nil, explain(source, dir, err), nil
	default:
		return objects, obstacles, nil
	}
}

func build(source *files, dir string) (objects []manifest.Object, obstacles []manifest.Obstacle, err error) {
	// The library panics on some malformed kustomizations.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	options := krusty.MakeDefaultOptions()
	// Any other choice makes the library warn of the sortOptions in the kustomization.
	options.Reorder = krusty.ReorderOptionUnspecified
	built, err := krusty.MakeKustomizer(options).Run(source, dir)
	if err != nil {
		return nil, nil, err
	}
	for _, item := range built.Resources() {
		place := placeOf(item, dir)
		value, err := decode(item, source.wantsOrigins)
		if err != nil {
			return nil, nil, err
		}
		found, refused := manifest.Collect(place, value)
		objects = append(objects, found...)
		obstacles = append(obstacles, refused...)
	}
	return objects, obstacles, nil
}

// placeOf names the folder too, since a field may come from a patch and not from the object's own file.
func placeOf(item *resource.Resource, dir string) manifest.Place {
	origin, err := item.GetOrigin()
	if err != nil || origin == nil {
		return manifest.Place{File: dir}
	}
	// A generated object has no path, and any other is not configured anywhere.
	file := filepath.Join(dir, origin.Path, origin.ConfiguredIn)
	if origin.Repo != "" {
		file = origin.Repo + "/" + origin.Path + origin.ConfiguredIn
	}
	return manifest.Place{File: file + ", built by -k " + dir}
}

func decode(item *resource.Resource, keepOrigin bool) (value any, err error) {
	if !keepOrigin {
		if err := item.SetOrigin(nil); err != nil {
			return nil, err
		}
	}
	data, err := item.MarshalJSON()
	if err != nil {
		return nil, err
	}
	err = utiljson.Unmarshal(data, &value)
	return value, err
}

// explain prefers our own account of bad YAML, because the library counts lines from the start of each document, and
// does not always name the file.
func explain(source *files, dir string, err error) []manifest.Obstacle {
	if strings.Contains(err.Error(), "yaml: ") && len(source.malformed) > 0 {
		return source.malformed
	}
	if !source.foundKustomization {
		return []manifest.Obstacle{{
			Place:   manifest.Place{File: dir},
			Problem: "this is no folder with a readable kustomization.yaml",
			Remedy:  "Give -k such a folder, and name plain manifests without -k.",
		}}
	}
	return []manifest.Obstacle{{
		Place:   manifest.Place{File: dir},
		Problem: "kustomize cannot build this: " + strings.Join(strings.Fields(fmt.Sprintf("%.2000s", err)), " "),
		Remedy:  "Correct the kustomization, or the file that is named.",
	}}
}
