package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
)

// exitNoReader is what a shell reports of any other program that writes to a closed pipe.
const exitNoReader = exitSignalBase + exitCode(syscall.SIGPIPE)

var errNoReader = errors.New("stopped, because nothing reads the output any more")

type runFunc = func(*cobra.Command, []string) error

// whileRead ends a command as Ctrl-C does once nobody reads its output, as in "muster run | head -1". It does not wait
// for a write to fail, since pods may be silent for hours. The cause may be nil, for an end without a word.
func whileRead(cause error, run runFunc) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		ctx, cancel := context.WithCancelCause(cmd.Context())
		defer cancel(nil)
		cmd.SetContext(ctx)
		for _, stream := range []*os.File{os.Stdout, os.Stderr} {
			go func() {
				gone := awaitNoReader(stream)
				if gone {
					cancel(exitError{code: exitNoReader, cause: cause})
				}
			}()
		}
		return run(cmd, args)
	}
}

// awaitNoReader returns false at once for a file or a terminal.
func awaitNoReader(stream *os.File) (gone bool) {
	if info, err := stream.Stat(); err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return false
	}
	// No pipe ever has this event, but macOS reports errors only to a poll that asks for some event.
	watched := []unix.PollFd{{Fd: int32(stream.Fd()), Events: unix.POLLPRI}}
	for {
		_, err := unix.Poll(watched, -1)
		if !errors.Is(err, unix.EINTR) {
			return watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
		}
	}
}

// lostReader reports whether a write to standard output has failed for want of a reader.
func lostReader(err error) bool {
	write, is := errors.AsType[*fs.PathError](err)
	return is && write.Path == os.Stdout.Name() && errors.Is(write, syscall.EPIPE)
}
