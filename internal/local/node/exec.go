package node

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/creack/pty"
)

// plumbing connects the streams of a command to its files.
type plumbing struct {
	files [3]*os.File
	// outputs has our ends of the command's output, each with where it goes.
	outputs map[*os.File]io.Writer
	input   *os.File
}

func (c *hostContainer) exec(ctx context.Context, argv []string, s streams) (int32, error) {
	if len(argv) == 0 {
		return 0, errors.New("there is no command")
	}
	p := &plumbing{outputs: map[*os.File]io.Writer{}}
	defer p.close()
	connect := p.connectPipes
	if s.terminal {
		connect = p.connectTerminal
	}
	err := connect(s)
	var group *processGroup
	if err == nil {
		group, err = c.spawn(command{argv: argv, files: p.files, terminal: s.terminal})
	}
	for _, file := range p.files {
		_ = file.Close()
	}
	if err != nil {
		return 0, err
	}
	defer context.AfterFunc(ctx, func() { group.signal(syscall.SIGKILL) })()
	var copying sync.WaitGroup
	for from, to := range p.outputs {
		copying.Go(func() { _, _ = io.Copy(to, draining(from, group.ended)) })
	}
	copying.Wait()
	<-group.ended
	return group.exitCode, ctx.Err()
}

func (p *plumbing) connectPipes(s streams) (err error) {
	for i, to := range []io.Writer{s.out, s.err} {
		if to != nil {
			var from *os.File
			from, p.files[i+1], err = os.Pipe()
			if err != nil {
				return err
			}
			p.outputs[from] = to
		}
	}
	if s.in == nil {
		return nil
	}
	p.files[0], p.input, err = os.Pipe()
	if err == nil {
		go func() {
			_, _ = io.Copy(p.input, s.in)
			_ = p.input.Close()
		}()
	}
	return err
}

func (p *plumbing) connectTerminal(s streams) error {
	master, slave, err := pty.Open()
	if err != nil {
		return err
	}
	p.files = [3]*os.File{slave, slave, slave}
	p.outputs[master] = io.Discard
	if s.out != nil {
		p.outputs[master] = s.out
	}
	if s.in != nil {
		go func() { _, _ = io.Copy(master, s.in) }()
	}
	if s.resize != nil {
		go func() {
			for size := range s.resize {
				_ = pty.Setsize(master, &pty.Winsize{Rows: size.Height, Cols: size.Width})
			}
		}()
	}
	return nil
}

func (p *plumbing) close() {
	_ = p.input.Close()
	for file := range p.outputs {
		_ = file.Close()
	}
}
