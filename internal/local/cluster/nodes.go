package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/local/node"
	"muster.dev/muster/internal/podlog"
)

// StartNodes makes the cluster able to run pods: it registers the nodes, and starts them,
// the scheduler and the stock controllers. Pods' output goes to output, one line at a time.
func (c *Cluster) StartNodes(
	ctx context.Context,
	nodes []node.Shape,
	config node.Config,
	output func(podlog.Line),
) error {
	if err := c.StartScheduler(); err != nil {
		return err
	}
	if err := c.startNodeProcess(nodes, config, output); err != nil {
		return err
	}
	if err := c.startStockControllers(); err != nil {
		return err
	}
	if err := node.Register(ctx, c.client, nodes); err != nil {
		return fmt.Errorf("register the nodes: %w", err)
	}
	return c.PrepareNamespace(ctx, metav1.NamespaceDefault)
}

// StopNodes ends every pod, and returns when all their output has been delivered.
func (c *Cluster) StopNodes() { c.stopNodes() }

const nodeConfigFile = "node.json"

func (c *Cluster) startNodeProcess(nodes []node.Shape, config node.Config, output func(podlog.Line)) error {
	socket, address, err := listenOnLoopback()
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	for i, shape := range nodes {
		config.Names = append(config.Names, shape.Name)
		nodes[i].Port = int32(address.Port)
	}
	for i, spare := range config.Spares {
		config.Names = append(config.Names, spare.Name)
		config.Spares[i].Port = int32(address.Port)
	}
	if err := c.saveNodeConfig(config); err != nil {
		return err
	}
	images, nodeEnd, err := socketPair()
	if err != nil {
		return err
	}
	defer func() { _ = nodeEnd.Close() }()
	reader, writer := io.Pipe()
	process, err := c.start(launch{
		name:     string(Node),
		program:  Node,
		args:     []string{nodeConfigFile},
		stdout:   writer,
		inherit:  []*os.File{socket, nodeEnd},
		isolated: config.Isolated(),
	})
	if err != nil {
		return errors.Join(err, images.Close())
	}
	pulling, stopPulling := context.WithCancel(context.Background())
	var helpers sync.WaitGroup
	helpers.Go(func() { podlog.Decode(reader, output) })
	helpers.Go(func() { node.ServeImages(pulling, images, config.Pull) })
	c.stopNodes = sync.OnceFunc(func() {
		process.Terminate()
		stopPulling()
		_ = writer.Close()
		helpers.Wait()
	})
	return nil
}

func (c *Cluster) saveNodeConfig(config node.Config) error {
	config.Kubeconfig = kubeconfigFile
	config.APIServer = c.address
	config.Dir = c.folder.root
	config.CertFile = certFile
	config.KeyFile = keyFile
	config.MaxBackOff = c.options.MaxBackOff
	return config.Save(c.folder.path(nodeConfigFile))
}

func socketPair() (ours, theirs *os.File, err error) {
	// The lock keeps a child that starts meanwhile from inheriting the sockets.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return os.NewFile(uintptr(ends[0]), "node"), os.NewFile(uintptr(ends[1]), "parent"), nil
}
