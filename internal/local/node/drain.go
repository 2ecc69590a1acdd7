package node

import (
	"io"
	"os"
	"time"
)

const (
	drainPatience = 200 * time.Millisecond
	// maxPipeSize is the most that Linux lets a pipe hold by default.
	maxPipeSize = 1 << 20
)

// drainingPipe reads all that a container left in its pipe, however slowly the output is
// consumed, without waiting for a daemon that has escaped and keeps the pipe open.
type drainingPipe struct {
	file    *os.File
	ended   <-chan struct{}
	drained int
	waited  time.Duration
}

func (p *drainingPipe) Read(buffer []byte) (int, error) {
	select {
	case <-p.ended:
	default:
		return p.file.Read(buffer)
	}
	if p.drained > maxPipeSize || p.waited > drainPatience {
		return 0, os.ErrDeadlineExceeded
	}
	start := time.Now()
	_ = p.file.SetReadDeadline(start.Add(drainPatience))
	n, err := p.file.Read(buffer)
	p.drained += n
	p.waited += time.Since(start)
	return n, err
}

// draining reads the output of a process, whose end closes ended.
func draining(pipe *os.File, ended <-chan struct{}) io.Reader {
	go func() {
		<-ended
		_ = pipe.SetReadDeadline(time.Now().Add(drainPatience))
	}()
	return &drainingPipe{file: pipe, ended: ended}
}
