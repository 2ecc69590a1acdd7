package node

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"syscall"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/local/profile"
	"muster.dev/muster/internal/local/sandbox"
	"muster.dev/muster/internal/podlog"
)

// The most that a termination message takes from its file, and from the output.
const maxMessage, maxMessageFromLogs = 4096, 2048

// hostContainer is one run of a container.
type hostContainer struct {
	pod     *hostPod
	spec    *corev1.Container
	env     variables
	workDir string
	group   *processGroup
	exit    chan exit
	// sandbox is nil, and dir and messageFile are empty, for a trusted pod.
	sandbox          *sandbox.Container
	dir, messageFile string
}

func (c *hostContainer) start(argv []string, declared variables, source podlog.Source) error {
	maps.Copy(c.env, declared)
	reader, writer, err := os.Pipe()
	if err == nil {
		c.group, err = c.spawn(command{argv: argv, files: [3]*os.File{nil, writer, writer}})
		err = errors.Join(err, writer.Close())
	}
	if err != nil {
		_ = reader.Close()
		c.remove()
		return err
	}
	go c.relay(reader, source, c.pod.logs.begin(source))
	return nil
}

func (c *hostContainer) spawn(cmd command) (group *processGroup, err error) {
	cmd.dir = c.workDir
	for _, name := range slices.Sorted(maps.Keys(c.env)) {
		cmd.env = append(cmd.env, name+"="+c.env[name])
	}
	start := func() (err error) {
		cmd.path, err = profile.LookPath(cmd.argv[0], c.env["PATH"], cmd.dir)
		if err == nil {
			group, err = c.pod.processes.start(cmd)
		}
		return err
	}
	if c.sandbox == nil {
		err = start()
	} else {
		err = c.sandbox.Do(start)
	}
	return group, err
}

func (c *hostContainer) signal(signal syscall.Signal) { c.group.signal(signal) }

func (c *hostContainer) exited() <-chan exit { return c.exit }

func (c *hostContainer) dial(ctx context.Context, address string) (net.Conn, error) {
	if c.pod.network != nil {
		return c.pod.network.Dial(ctx, address)
	}
	return (&net.Dialer{}).DialContext(ctx, "tcp", address)
}

func (c *hostContainer) relay(pipe *os.File, source podlog.Source, log *logRun) {
	if c.sandbox != nil {
		go func() {
			<-c.group.ended
			c.sandbox.Close()
		}()
	}
	var tail string
	// Reading ends with the pipe or with drainPatience, and neither is a fault.
	_ = podlog.Split(draining(pipe, c.group.ended), source, func(line podlog.Line) {
		if c.spec.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
			tail += line.Text + "\n"
			tail = tail[max(0, len(tail)-maxMessageFromLogs):]
		}
		log.add(line.Text)
		c.pod.output(line)
	})
	<-c.group.ended
	_ = pipe.Close()
	log.end()
	if c.group.exitCode == 0 {
		tail = ""
	}
	result := exit{code: c.group.exitCode, message: cmp.Or(c.message(), tail)}
	_ = RemoveAll(c.dir)
	c.exit <- result
}

func (c *hostContainer) message() string {
	file, err := os.Open(c.messageFile)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	data, _ := io.ReadAll(io.LimitReader(file, maxMessage))
	return string(data)
}

// remove undoes a start that has failed.
func (c *hostContainer) remove() {
	if c.sandbox != nil {
		c.sandbox.Close()
	}
	_ = RemoveAll(c.dir)
}
