package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

const (
	downloadAttempts = 4
	firstRetryDelay  = 200 * time.Millisecond
)

func (t *transfer) download(ctx context.Context) error {
	delay := firstRetryDelay
	for attempt := 1; ; attempt++ {
		err := t.downloadOnce(ctx)
		if err == nil {
			t.bar.enter(downloadedStep)
			close(t.downloaded)
			return nil
		}
		if attempt == downloadAttempts || !worthRetrying(err) {
			return err
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		delay *= 3
	}
}

var errStalled = fmt.Errorf("no data came for %s", answerPatience)

func (t *transfer) downloadOnce(ctx context.Context) error {
	t.bar.enter(downloadingStep)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(answerPatience, func() { cancel(errStalled) })
	defer watchdog.Stop()
	blob, err := t.open(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = blob.Close() }()
	file, err := os.Create(filepath.Join(t.dir, blobFile))
	if err != nil {
		return err
	}
	// Reading past the stated size reaches the end of the blob, where its digest is checked.
	written, err := io.Copy(file, observedReader{Reader: io.LimitReader(blob, t.size+1), observe: func(n int) error {
		watchdog.Reset(answerPatience)
		t.bar.advance(n)
		return context.Cause(ctx)
	}})
	if err == nil && written != t.size {
		err = fmt.Errorf("its size is not the %d bytes that the manifest states", t.size)
	}
	return errors.Join(err, file.Close())
}

// observedReader reports each read, and ends with the observer's error.
type observedReader struct {
	io.Reader
	observe func(n int) error
}

func (r observedReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	if stop := r.observe(n); stop != nil {
		return n, stop
	}
	return n, err
}
