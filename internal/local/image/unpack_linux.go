package image

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/containerd/containerd/v2/pkg/archive"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sys/unix"

	"muster.dev/muster/internal/local/sandbox"
)

func unpack(ctx context.Context, order unpackOrder) error {
	size, err := applyBlob(ctx, order)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(order.Dir, sizeFile), strconv.AppendInt(nil, size, 10), 0o600); err != nil {
		return err
	}
	dir, err := os.Open(order.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	// After a power cut, a layer that was renamed into place too early would have empty files for good.
	return os.NewSyscallError("syncfs", unix.Syncfs(int(dir.Fd())))
}

// applyBlob applies a layer to the merged view of those below it, as containerd does. Its hard links, its
// deletions and the folders that it does not list can then refer to them.
func applyBlob(ctx context.Context, order unpackOrder) (size int64, err error) {
	blob, err := os.Open(filepath.Join(order.Dir, blobFile))
	if err != nil {
		return 0, err
	}
	defer func() { _ = blob.Close() }()
	if err := os.Remove(blob.Name()); err != nil {
		return 0, err
	}
	plain, plainWriter := io.Pipe()
	defer func() { _ = plain.Close() }()
	// Decompressing takes about as long as writing files, so it gets a core of its own.
	go func() { plainWriter.CloseWithError(decompressVerified(plainWriter, blob, order.DiffID)) }()
	changes := bufio.NewReaderSize(plain, chunkSize)
	err = sandbox.WriteLayer(order.Lower, order.Dir, func() (err error) {
		size, err = archive.Apply(ctx, "/", changes, archive.WithFilter(order.adapt))
		return err
	})
	if err != nil {
		return 0, err
	}
	// The digest also covers the padding after the last entry.
	_, err = io.Copy(io.Discard, changes)
	return size, err
}

// chunkSize is how far decompressing runs ahead of writing.
const chunkSize = 1 << 20

func decompressVerified(to io.Writer, blob io.Reader, diffID v1.Hash) error {
	hasher, err := v1.Hasher(diffID.Algorithm)
	if err != nil {
		return err
	}
	plain, err := decompress(blob)
	if err != nil {
		return err
	}
	defer func() { _ = plain.Close() }()
	chunks := bufio.NewWriterSize(to, chunkSize)
	if _, err := io.Copy(io.MultiWriter(hasher, chunks), plain); err != nil {
		return err
	}
	if fmt.Sprintf("%x", hasher.Sum(nil)) != diffID.Hex {
		return errors.New("its content does not have the digest that the image states")
	}
	return chunks.Flush()
}

// adapt changes an entry to what a user namespace can make of it, and reports whether to keep it.
func (o unpackOrder) adapt(entry *tar.Header) (keep bool, err error) {
	entry.Uid = int(o.Users.UIDs.OrRoot(int64(entry.Uid)))
	entry.Gid = int(o.Users.GIDs.OrRoot(int64(entry.Gid)))
	maps.DeleteFunc(entry.PAXRecords, func(key, _ string) bool {
		attribute, isAttribute := strings.CutPrefix(key, "SCHILY.xattr.")
		return isAttribute && !portable(attribute)
	})
	return entry.Typeflag != tar.TypeChar && entry.Typeflag != tar.TypeBlock, nil
}

// portable reports whether an extended attribute is the file's own. Others are labels of the machine that built
// the image, or would tell the overlay how to merge layers.
func portable(attribute string) bool {
	own := strings.HasPrefix(attribute, "user.") && !strings.HasPrefix(attribute, "user.overlay.")
	return own || attribute == "security.capability"
}
