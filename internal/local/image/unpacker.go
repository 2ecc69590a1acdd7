package image

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"muster.dev/muster/internal/local/profile"
	"muster.dev/muster/internal/local/sandbox"
)

const (
	// ordersFD is where the unpacker reads its orders. It answers each on standard output.
	ordersFD = 3
	// sizeFile has the number of bytes in a layer's files.
	sizeFile = "size"
)

// unpackOrder asks for the blob in Dir to be made a layer there, on top of the Lower ones.
type unpackOrder struct {
	Dir    string
	Lower  []string
	DiffID v1.Hash
	Users  profile.Users
}

// unpackFailure is the answer to an order. It is empty for a success.
type unpackFailure struct {
	Message string
	Errno   syscall.Errno
}

func (f unpackFailure) Error() string { return f.Message }

func (f unpackFailure) Unwrap() error { return f.Errno }

// unpacker is a child process in a user namespace. Only there can files get the owners that pods will see.
type unpacker struct {
	cmd     *exec.Cmd
	orders  *os.File
	answers *json.Decoder
	log     strings.Builder
}

func startUnpacker(ctx context.Context, command []string) (*unpacker, error) {
	received, orders, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = received.Close() }()
	u := &unpacker{cmd: exec.CommandContext(ctx, command[0], command[1:]...), orders: orders}
	u.cmd.ExtraFiles = []*os.File{received}
	u.cmd.Stderr = &u.log
	answers, err := u.cmd.StdoutPipe()
	if err == nil {
		_, err = sandbox.Start(u.cmd)
	}
	if err != nil {
		_ = orders.Close()
		return nil, fmt.Errorf("start unpacking: %w", err)
	}
	u.answers = json.NewDecoder(answers)
	return u, nil
}

func (u *unpacker) unpack(order unpackOrder) error {
	var failure unpackFailure
	err := json.NewEncoder(u.orders).Encode(order)
	if err == nil {
		err = u.answers.Decode(&failure)
	}
	if err != nil {
		u.stop()
		return fmt.Errorf("unpacking ended with %s: %s", u.cmd.ProcessState, strings.TrimSpace(u.log.String()))
	}
	if failure.Message != "" {
		return failure
	}
	return nil
}

func (u *unpacker) stop() {
	_ = u.orders.Close()
	_ = u.cmd.Wait()
}

// UnpackMain is the program that unpacks layers for a Store.
func UnpackMain(ctx context.Context, _ []string) error {
	orders := json.NewDecoder(os.NewFile(ordersFD, "orders"))
	for orders.More() {
		var order unpackOrder
		if err := orders.Decode(&order); err != nil {
			return err
		}
		var failure unpackFailure
		if err := unpack(ctx, order); err != nil {
			failure.Message = err.Error()
			failure.Errno, _ = errors.AsType[syscall.Errno](err)
		}
		if err := json.NewEncoder(os.Stdout).Encode(failure); err != nil {
			return err
		}
	}
	return nil
}
