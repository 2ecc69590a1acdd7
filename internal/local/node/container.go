package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/moby/sys/signal"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/local/profile"
	"muster.dev/muster/internal/local/sandbox"
	"muster.dev/muster/internal/podlog"
)

// These are the most bytes that a termination message takes from its file, and from the output.
const maxMessage, maxMessageFromLogs = 4096, 2048

// hostContainer is one run of a container.
type hostContainer struct {
	pod        *hostPod
	spec       *corev1.Container
	image      profile.Image
	env        variables
	workDir    string
	stopSignal syscall.Signal
	// credential is nil if the container's processes run as the node does.
	credential *syscall.Credential
	group      *processGroup
	exit       chan exit
	// sandbox is nil, and dir and messageFile are empty, for a trusted pod.
	sandbox          *sandbox.Container
	dir, messageFile string
}

// defaultPath is a container runtime's PATH for an image that sets none.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// configure lays the manifest over the image's defaults.
func (c *hostContainer) configure(pod *corev1.Pod, argv []string, declared variables) (err error) {
	if !c.pod.UsesImage(c.spec) && len(c.spec.Command)+len(c.image.Entrypoint) == 0 {
		return errors.New("the container has no command, and its image's entrypoint is unknown without --images")
	}
	if len(argv) == 0 {
		return errors.New("neither the container nor its image has a command")
	}
	c.env = variables{"PATH": defaultPath, "HOSTNAME": hostname(pod)}
	for _, entry := range c.image.Env {
		name, value, _ := strings.Cut(entry, "=")
		c.env[name] = value
	}
	maps.Copy(c.env, declared)
	c.workDir = filepath.Join("/", cmp.Or(c.spec.WorkingDir, c.image.WorkingDir))
	lifecycle := ptr.Deref(c.spec.Lifecycle, corev1.Lifecycle{})
	own := string(ptr.Deref(lifecycle.StopSignal, ""))
	c.stopSignal, err = signal.ParseSignal(cmp.Or(own, c.image.StopSignal, "SIGTERM"))
	return err
}

// trust leaves the container on the host, with its pod's folder for a home.
func (c *hostContainer) trust() {
	c.env.setDefault("HOME", c.pod.dir)
	c.workDir = c.pod.dir
	// The folder of an image is seldom on the host, and is not ours to create there.
	if info, err := os.Stat(c.spec.WorkingDir); err == nil && info.IsDir() {
		c.workDir = c.spec.WorkingDir
	}
}

func (c *hostContainer) start(argv []string, source podlog.Source) error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = writer.Close() }()
	c.group, err = c.spawn(command{argv: argv, files: [3]*os.File{nil, writer, writer}})
	if err != nil {
		_ = reader.Close()
		return err
	}
	go c.relay(reader, source, c.pod.logs.begin(source))
	return nil
}

func (c *hostContainer) spawn(cmd command) (group *processGroup, err error) {
	cmd.dir = c.workDir
	cmd.credential = c.credential
	for _, file := range cmd.files {
		// Only the owner of a pipe can open it again, as writing to /dev/stdout does.
		if file != nil && c.credential != nil {
			_ = file.Chown(int(c.credential.Uid), -1)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.env)) {
		cmd.env = append(cmd.env, name+"="+c.env[name])
	}
	start := func() (err error) {
		cmd.path, err = c.lookPath(cmd.argv[0])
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

// lookPath names the image in its error, since this machine may well have the program.
func (c *hostContainer) lookPath(program string) (string, error) {
	path, err := profile.LookPath(program, c.env["PATH"], c.workDir)
	if err == nil || !c.pod.UsesImage(c.spec) {
		return path, err
	}
	if strings.Contains(program, "/") {
		return "", fmt.Errorf("%w in the image %s", err, c.spec.Image)
	}
	return "", fmt.Errorf("%w in the image %s, where PATH is %s", err, c.spec.Image, c.env["PATH"])
}

func (c *hostContainer) stop() { c.group.signal(c.stopSignal) }

func (c *hostContainer) kill() { c.group.signal(syscall.SIGKILL) }

func (c *hostContainer) imageID() string { return c.image.ID }

func (c *hostContainer) exited() <-chan exit { return c.exit }

func (c *hostContainer) dial(ctx context.Context, address string) (net.Conn, error) {
	if c.pod.network != nil {
		return c.pod.network.Dial(ctx, "tcp", address)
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
	_ = sandbox.RemoveAll(c.dir)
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
	_ = sandbox.RemoveAll(c.dir)
}
