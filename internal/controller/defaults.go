package controller

import (
	"fmt"

	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/yamlfile"
)

// ReadDefaults reads the value of --defaults-file, which may be empty. It also returns the file as plain text.
func ReadDefaults(path string) (defaults kinds.Defaults, text []byte, err error) {
	if path == "" {
		return defaults, nil, nil
	}
	text, err = yamlfile.Read(path)
	if err == nil {
		defaults, err = kinds.All.ParseDefaults(text)
	}
	if err != nil {
		// The decoder may quote a value of any length.
		return defaults, nil, fmt.Errorf("--defaults-file %s: %.300s", path, err.Error())
	}
	return defaults, text, nil
}
