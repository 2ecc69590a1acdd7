package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"muster.dev/muster/internal/yamlfile"
)

type file struct {
	name      string
	data      []byte
	documents []document
}

type reader struct {
	stdin io.Reader
	// size is that of the input so far, with its aliases expanded.
	size      int
	files     []*file
	objects   []Object
	obstacles []Obstacle
}

// Read returns the objects in files and folders, and in stdin for "-". What it cannot
// read becomes an obstacle. The only error is yamlfile.ErrTooLarge.
//
// Nothing is decoded until the size of all the input is known, so input that is too large is refused quickly.
func Read(paths []string, recursive bool, stdin io.Reader) ([]Object, []Obstacle, error) {
	r := &reader{stdin: stdin}
	for _, path := range paths {
		for _, name := range r.filesIn(path, recursive) {
			r.load(name)
			if r.overLimit() {
				return nil, nil, fmt.Errorf("%s: %w; split it over several runs", name, yamlfile.ErrTooLarge)
			}
		}
	}
	for _, f := range r.files {
		if err := r.check(f); err != nil {
			return nil, nil, err
		}
	}
	for _, f := range r.files {
		r.parse(f)
	}
	return r.objects, r.obstacles, nil
}

func (r *reader) overLimit() bool { return r.size > yamlfile.Limit }

func (r *reader) refuse(obstacle Obstacle) { r.obstacles = append(r.obstacles, obstacle) }

func (r *reader) unreadable(name string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	r.refuse(Obstacle{
		Place:   Place{File: name},
		Problem: err.Error(),
		Remedy:  "Name a readable file or folder, or - for standard input.",
	})
}

// filesIn returns the manifests in a folder, or the path itself if that is no folder.
func (r *reader) filesIn(path string, recursive bool) []string {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
		return []string{path}
	}
	var names []string
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, name == ".":
			return err
		case entry.IsDir() && !recursive:
			return fs.SkipDir
		case !entry.IsDir() && IsManifest(name):
			names = append(names, filepath.Join(path, name))
		}
		return nil
	})
	if err == nil && len(names) == 0 {
		err = errors.New("the folder has no .yaml, .yml or .json file")
	}
	if err != nil {
		r.unreadable(path, err)
	}
	return names
}

// IsManifest reports whether a file's name marks it as YAML or JSON.
func IsManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// load reads no more of a file than it takes to exceed the limit.
func (r *reader) load(name string) {
	source := r.stdin
	if name == "-" {
		name = "standard input"
	} else {
		opened, err := os.Open(name)
		if err != nil {
			r.unreadable(name, err)
			return
		}
		defer func() { _ = opened.Close() }()
		source = opened
	}
	data, err := io.ReadAll(io.LimitReader(source, int64(yamlfile.Limit-r.size+1)))
	if err != nil {
		r.unreadable(name, err)
		return
	}
	r.size += len(data)
	r.files = append(r.files, &file{name: name, data: data})
}

// check splits a file into documents, and adds what their aliases stand for to the size of the input.
func (r *reader) check(f *file) error {
	text, err := yamlfile.Text(f.data)
	if err != nil {
		r.unreadable(f.name, err)
		return nil
	}
	f.data = nil
	f.documents = split(text)
	for i := range f.documents {
		r.size += f.documents[i].check()
		if r.overLimit() {
			return fmt.Errorf("%s:%d: %w", f.name, f.documents[i].line, yamlfile.ErrAliasesTooLarge)
		}
	}
	return nil
}

func (r *reader) parse(f *file) {
	place := Place{File: f.name}
	for _, doc := range f.documents {
		place.Line = doc.line
		values, err := doc.decode()
		if err != nil {
			place.Document++
			r.refuse(doc.syntaxObstacle(place, err))
		}
		for _, value := range values {
			place.Document++
			r.collect(place, value)
		}
	}
}
