package image

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"muster.dev/muster/internal/local/sandbox"
)

// folder is one store of a cache. There are several if the user's range of IDs has changed.
type folder string

func (f folder) path(parts ...string) string {
	return filepath.Join(string(f), filepath.Join(parts...))
}

// list returns nothing for a subfolder that is missing.
func (f folder) list(parts ...string) []string {
	entries, _ := os.ReadDir(f.path(parts...))
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (f folder) records() []record {
	var records []record
	for _, file := range f.list(namesDir) {
		if r, err := readRecord(f.path(namesDir, file)); err == nil {
			records = append(records, r)
		}
	}
	slices.SortFunc(records, func(a, b record) int { return strings.Compare(a.title(), b.title()) })
	return records
}

func (f folder) sizeOf(layers ...string) int64 {
	var total int64
	for _, id := range layers {
		text, _ := os.ReadFile(f.path(layersDir, id, sizeFile))
		size, _ := strconv.ParseInt(string(text), 10, 64)
		total += size
	}
	return total
}

func (f folder) isInUse(layer string) bool {
	lock, err := tryLock(f.path(layersDir, layer), syscall.LOCK_EX)
	if err == nil {
		_ = lock.Close()
	}
	return errors.Is(err, syscall.EWOULDBLOCK)
}

func (f folder) empty(dir string) error {
	var errs []error
	for _, name := range f.list(dir) {
		errs = append(errs, sandbox.RemoveFromOutside(f.path(dir, name)))
	}
	return errors.Join(errs...)
}
