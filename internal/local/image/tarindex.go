package image

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
)

// tarIndex finds the files of an uncompressed tar archive without reading their content.
type tarIndex struct {
	files map[string]*io.SectionReader
	// links are how Docker and skopeo list a layer under a second name.
	links map[string]string
}

func indexTar(file *os.File) (tarIndex, error) {
	index := tarIndex{files: map[string]*io.SectionReader{}, links: map[string]string{}}
	entries := tar.NewReader(file)
	for {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return index, nil
		}
		if err != nil {
			return index, err
		}
		offset, err := file.Seek(0, io.SeekCurrent)
		if err != nil {
			return index, err
		}
		name := path.Clean(entry.Name)
		switch entry.Typeflag {
		case tar.TypeReg:
			index.files[name] = io.NewSectionReader(file, offset, entry.Size)
		case tar.TypeSymlink:
			index.links[name] = path.Join(path.Dir(name), entry.Linkname)
		case tar.TypeLink:
			index.links[name] = path.Clean(entry.Linkname)
		}
	}
}

// size returns 0 for a file that is missing.
func (t tarIndex) size(name string) int64 {
	if file := t.find(name); file != nil {
		return file.Size()
	}
	return 0
}

func (t tarIndex) find(name string) *io.SectionReader {
	name = path.Clean(name)
	if target, isLink := t.links[name]; isLink {
		name = target
	}
	return t.files[name]
}

func (t tarIndex) open(name string) (io.ReadCloser, error) {
	file := t.find(name)
	if file == nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: errors.New("the archive lacks it")}
	}
	return io.NopCloser(io.NewSectionReader(file, 0, file.Size())), nil
}

func (t tarIndex) decode(name string, into any) error {
	data, err := readDocument(t.open(name))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", name, err)
	}
	return nil
}
