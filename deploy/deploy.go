// Package deploy has what Muster needs on a cluster.
package deploy

import (
	"embed"
	"io/fs"
)

//go:generate go run ./generate

//go:embed crds/*.yaml
var files embed.FS

// CRDs returns each CustomResourceDefinition as a YAML document.
func CRDs() (documents [][]byte) {
	// Reading what is embedded cannot fail.
	names, _ := fs.Glob(files, "crds/*.yaml")
	for _, name := range names {
		document, _ := files.ReadFile(name)
		documents = append(documents, document)
	}
	return documents
}
