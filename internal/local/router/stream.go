package router

import (
	"context"
	"io"
	"net"
	"sync"

	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/waiter"
)

// forwardStream answers the pod only once the other end has. Scripts wait for a server by trying to connect to it.
func forwardStream(ctx context.Context, request *tcp.ForwarderRequest, dial Dial) {
	conn, err := dial(ctx, flowOf("tcp", request.ID()))
	if err != nil {
		request.Complete(true)
		return
	}
	server := conn.(*net.TCPConn)
	defer func() { _ = server.Close() }()
	var events waiter.Queue
	endpoint, failure := request.CreateEndpoint(&events)
	request.Complete(failure != nil)
	if failure != nil {
		return
	}
	// A pod's link can go before its connections have been closed.
	endpoint.SocketOptions().SetKeepAlive(true)
	pod := gonet.NewTCPConn(&events, endpoint)
	defer func() { _ = pod.Close() }()
	// A broken connection must not look like one that has ended, or half a download would pass for the whole.
	reset := func() {
		endpoint.Abort()
		_ = server.SetLinger(0)
		_ = server.Close()
	}
	var both sync.WaitGroup
	both.Go(func() { relay(server, pod, reset) })
	both.Go(func() { relay(pod, server, reset) })
	both.Wait()
}

type halfCloser interface {
	io.Writer
	CloseWrite() error
}

func relay(to halfCloser, from io.Reader, reset func()) {
	if _, err := io.Copy(to, from); err != nil {
		reset()
		return
	}
	_ = to.CloseWrite()
}
