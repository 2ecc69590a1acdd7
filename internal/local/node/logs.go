package node

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/kubelet/util/ioutils"

	"muster.dev/muster/internal/podlog"
)

// logsDir lies among the folders of the pods.
const logsDir = "logs"

// logStore keeps the output of each container's last two runs until its pod is deleted. A nil one keeps none.
type logStore struct {
	dir  string
	mu   sync.Mutex
	runs map[types.UID]map[string][]*logRun
}

// logRun is a file with the output of one run of a container. Each line begins with its time.
type logRun struct {
	file *os.File

	mu    sync.Mutex
	size  int64
	lines int64
	ended bool
	// grown is closed, and replaced, with each change.
	grown chan struct{}
}

func (s *logStore) begin(source podlog.Source) *logRun {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	dir := filepath.Join(s.dir, string(source.UID))
	_ = os.MkdirAll(dir, 0o700)
	file, err := os.CreateTemp(dir, source.Container+"-")
	if err != nil {
		klog.ErrorS(err, "Keeping a container's output failed")
		return nil
	}
	if s.runs[source.UID] == nil {
		s.runs[source.UID] = map[string][]*logRun{}
	}
	run := &logRun{file: file, grown: make(chan struct{})}
	runs := s.runs[source.UID][source.Container]
	runs = append(runs, run)
	if len(runs) > 2 {
		_ = os.Remove(runs[0].file.Name())
		runs = runs[1:]
	}
	s.runs[source.UID][source.Container] = runs
	return run
}

// find returns the run that lies back runs before the latest, or nil.
func (s *logStore) find(pod types.UID, container string, back int) *logRun {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if runs := s.runs[pod][container]; back < len(runs) {
		return runs[len(runs)-1-back]
	}
	return nil
}

func (s *logStore) forget(pod types.UID) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.runs, pod)
		_ = os.RemoveAll(filepath.Join(s.dir, string(pod)))
	}
}

func (r *logRun) change(edit func()) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		edit()
		close(r.grown)
		r.grown = make(chan struct{})
	}
}

func (r *logRun) add(text string) {
	r.change(func() {
		n, _ := fmt.Fprintln(r.file, time.Now().UTC().Format(time.RFC3339Nano), text)
		r.size += int64(n)
		r.lines++
	})
}

func (r *logRun) end() {
	r.change(func() {
		_ = r.file.Close()
		r.ended = true
	})
}

// copyTo writes the lines that the options ask for, and calls flush before it waits for more.
func (r *logRun) copyTo(ctx context.Context, w io.Writer, flush func(), options corev1.PodLogOptions) error {
	file, err := os.Open(r.file.Name())
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if options.LimitBytes != nil {
		w = ioutils.LimitWriter(w, *options.LimitBytes)
	}
	var since time.Time
	if options.SinceTime != nil {
		since = options.SinceTime.Time
	} else if options.SinceSeconds != nil {
		since = time.Now().Add(-seconds(*options.SinceSeconds))
	}
	var offset, skip int64
	for {
		r.mu.Lock()
		size := r.size
		ended := r.ended
		grown := r.grown
		if options.TailLines != nil {
			skip = r.lines - *options.TailLines
			options.TailLines = nil
		}
		r.mu.Unlock()
		lines := bufio.NewReader(io.NewSectionReader(file, offset, size-offset))
		for {
			line, err := lines.ReadString('\n')
			if err != nil {
				break
			}
			skip--
			stamp, text, _ := strings.Cut(line, " ")
			if at, _ := time.Parse(time.RFC3339Nano, stamp); skip >= 0 || at.Before(since) {
				continue
			}
			if options.Timestamps {
				text = line
			}
			if _, err := io.WriteString(w, text); err != nil {
				return err
			}
		}
		offset = size
		if ended || !options.Follow {
			return nil
		}
		flush()
		select {
		case <-grown:
		case <-ctx.Done():
			return nil
		}
	}
}
