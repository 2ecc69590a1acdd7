package controller

import (
	"fmt"
	"os"

	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/kinds"
)

// ReadDefaults reads the value of --defaults-file, which may be empty. It also returns the file as plain text.
func ReadDefaults(path string) (defaults kinds.Defaults, text []byte, err error) {
	if path == "" {
		return defaults, nil, nil
	}
	text, err = os.ReadFile(path)
	if err == nil {
		text, err = manifest.Text(text)
	}
	if err == nil {
		defaults, err = kinds.All.ParseDefaults(text)
	}
	if err != nil {
		err = fmt.Errorf("--defaults-file %s: %w", path, err)
	}
	return defaults, text, err
}
