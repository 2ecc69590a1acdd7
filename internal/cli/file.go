package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// reportMode keeps what a run writes to its owner, since manifests and logs can hold secrets.
const reportMode = 0o600

// checkWritable finds a bad path before the run, and leaves an earlier file as it is.
func checkWritable(flag, path string, inputs ...string) error {
	if path == "" {
		return nil
	}
	target, _ := os.Stat(path)
	for _, input := range inputs {
		if source, _ := os.Stat(input); os.SameFile(target, source) {
			return usageError("--%s would overwrite %s", flag, input)
		}
	}
	_, missing := os.Lstat(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, reportMode)
	if err != nil {
		return usageError("--%s: %w", flag, err)
	}
	err = file.Close()
	if missing != nil {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}

// save writes a file, unless its path is empty.
func save(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, reportMode)
	if err == nil {
		err = errors.Join(writePrivately(file, write), file.Close())
	}
	if err != nil {
		return fmt.Errorf("save %s: %w", path, err)
	}
	return nil
}

// writePrivately is for a file that may have existed with another mode. A pipe or a device keeps its own.
func writePrivately(file *os.File, write func(io.Writer) error) error {
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		// Another's file, or one on a drive without modes, is still worth writing.
		_ = file.Chmod(reportMode)
	}
	return write(file)
}
