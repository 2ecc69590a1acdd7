package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"muster.dev/muster/internal/local/cluster"
)

// binariesVariable names a folder with another release's etcd and Kubernetes servers, to run in place of the linked
// ones.
const binariesVariable = "MUSTER_TEST_BINARIES"

func init() {
	if os.Getenv(binariesVariable) == "" {
		return
	}
	programs = func() cluster.Programs {
		return cluster.Programs{
			cluster.Etcd:              runExternalEtcd,
			cluster.APIServer:         runExternalAPIServer,
			cluster.Scheduler:         external(cluster.Scheduler),
			cluster.ControllerManager: external(cluster.ControllerManager),
		}
	}
}

func external(program cluster.Program) func(context.Context, []string) error {
	return func(ctx context.Context, args []string) error {
		// The signal comes when the thread that started the program ends.
		runtime.LockOSThread()
		cmd := exec.CommandContext(ctx, filepath.Join(os.Getenv(binariesVariable), string(program)), args...)
		cmd.Stderr = os.Stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		return cmd.Run()
	}
}

func runExternalEtcd(ctx context.Context, args []string) error {
	const peer = "unix://peer.sock:0"
	flags := []string{
		"--listen-peer-urls=" + peer,
		"--initial-advertise-peer-urls=" + peer,
		"--initial-cluster=default=" + peer,
	}
	for _, arg := range args {
		if socket, is := strings.CutPrefix(arg, "--socket="); is {
			flags = append(flags, "--listen-client-urls=unix://"+socket, "--advertise-client-urls=unix://"+socket)
		} else {
			flags = append(flags, arg)
		}
	}
	// The API server waits for etcd by itself.
	cluster.SignalReady()
	return external(cluster.Etcd)(ctx, flags)
}

// runExternalAPIServer relays the cluster's port, since the stock binary cannot inherit a listener.
func runExternalAPIServer(ctx context.Context, args []string) error {
	front, err := net.FileListener(os.NewFile(cluster.InheritedFD, "listener"))
	if err != nil {
		return err
	}
	free, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	back := free.Addr().(*net.TCPAddr)
	_ = free.Close()
	go func() {
		for {
			client, err := front.Accept()
			if err != nil {
				return
			}
			go relay(client, back)
		}
	}()
	return external(cluster.APIServer)(ctx, append(args, fmt.Sprint("--secure-port=", back.Port)))
}

func relay(client net.Conn, to *net.TCPAddr) {
	defer func() { _ = client.Close() }()
	server, err := net.DialTCP("tcp", nil, to)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
