package podlog

import (
	"errors"
	"os"
	"path/filepath"
)

// Dir saves output as NAMESPACE/POD/CONTAINER.log below a folder. The API server has
// validated all three names, so none can lead outside it.
type Dir string

// Path returns the file of a container.
func (d Dir) Path(source Source) string {
	return filepath.Join(string(d), source.Namespace, source.Pod, source.Container+".log")
}

// Append saves a line.
func (d Dir) Append(line Line) error {
	path := d.Path(line.Source)
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o640)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line.Text + "\n")
	return errors.Join(err, file.Close())
}
