package manifest

import (
	"bytes"
	"path/filepath"
	"slices"

	"muster.dev/muster/internal/yamlfile"
)

// IsKustomization reports whether a file has one of the names that kustomize looks for.
func IsKustomization(path string) bool {
	return slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, filepath.Base(path))
}

// Collect checks a value that another tool has built, as Read checks one from a file.
func Collect(place Place, value any) ([]Object, []Obstacle) {
	var r reader
	r.collect(place, value)
	return r.objects, r.obstacles
}

// CheckSyntax is for a file that another tool will decode. It also returns how many bytes its aliases add to it.
func CheckSyntax(name string, data []byte) (growth int, obstacles []Obstacle) {
	// What is no text has no aliases either.
	text, _ := yamlfile.Text(data)
	place := Place{File: name}
	for _, doc := range split(text) {
		if len(bytes.TrimSpace(doc.text)) == 0 {
			continue
		}
		place.Document++
		growth += doc.check()
		if doc.err != nil {
			obstacles = append(obstacles, doc.syntaxObstacle(place, doc.err))
		}
	}
	return growth, obstacles
}
