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

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxInput is the most that all the input together may have, in bytes.
const MaxInput = 64 << 20

// ErrTooLarge means that the input is over MaxInput.
var ErrTooLarge = errors.New("the input is larger than 64 MiB")

type file struct {
	name string
	data []byte
}

// Read returns the objects in files and folders, and in stdin for "-". What it cannot
// read becomes an obstacle. The only error is ErrTooLarge.
func Read(paths []string, recursive bool, stdin io.Reader) ([]Object, []Obstacle, error) {
	r := &reader{stdin: stdin, room: MaxInput}
	for _, path := range paths {
		for _, name := range r.expand(path, recursive) {
			r.load(name)
			if r.room < 0 {
				return nil, nil, fmt.Errorf("%s: %w; split it over several runs", name, ErrTooLarge)
			}
		}
	}
	for _, f := range r.files {
		text, err := Text(f.data)
		if err != nil {
			r.unreadable(f.name, err)
			continue
		}
		r.parse(f.name, text)
	}
	return r.objects, r.obstacles, nil
}

// Text returns a file as UTF-8, with plain line ends. Windows tools save with a byte order mark, and PowerShell in
// UTF-16.
func Text(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))), err
}

type reader struct {
	stdin     io.Reader
	room      int64
	files     []file
	objects   []Object
	obstacles []Obstacle
}

func (r *reader) unreadable(name string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	r.obstacles = append(
		r.obstacles,
		Obstacle{
			Place:   Place{File: name},
			Problem: err.Error(),
			Remedy:  "Name a readable file or folder, or - for standard input.",
		},
	)
}

func (r *reader) expand(path string, recursive bool) []string {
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
		case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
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
	data, err := io.ReadAll(io.LimitReader(source, r.room+1))
	if err != nil {
		r.unreadable(name, err)
		return
	}
	r.room -= int64(len(data))
	r.files = append(r.files, file{name: name, data: data})
}
