package image

import (
	"context"
	"errors"
	"os"
	"syscall"
)

// The kernel drops these locks when their file is closed, however the process ends.

// tryLock locks a file or folder that exists, or fails at once.
func tryLock(path string, mode int) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := flock(file, mode|syscall.LOCK_NB); err != nil {
		return nil, err
	}
	return file, nil
}

// awaitLock makes a file if need be, and waits until it has locked it or ctx ends.
func awaitLock(ctx context.Context, path string, mode int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	locked := make(chan error)
	go func() {
		err := flock(file, mode)
		select {
		case locked <- err:
		case <-ctx.Done():
			_ = file.Close()
		}
	}()
	select {
	case err := <-locked:
		return file, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// flock closes the file if it fails.
func flock(file *os.File, mode int) error {
	for {
		err := syscall.Flock(int(file.Fd()), mode)
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EINTR) {
			_ = file.Close()
			return &os.PathError{Op: "lock", Path: file.Name(), Err: err}
		}
	}
}
