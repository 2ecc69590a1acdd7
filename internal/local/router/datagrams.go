package router

import (
	"net"
	"sync"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"
	"gvisor.dev/gvisor/pkg/waiter"
)

// idleFlow is how long a UDP flow is kept without traffic. The pod's next datagram opens another.
const idleFlow = 30 * time.Second

// forwardDatagrams does not block, since no other packet is handled meanwhile.
func forwardDatagrams(request *udp.ForwarderRequest, server net.Conn) {
	var events waiter.Queue
	endpoint, failure := request.CreateEndpoint(&events)
	if failure != nil {
		_ = server.Close()
		return
	}
	pod := gonet.NewUDPConn(&events, endpoint)
	end := sync.OnceFunc(func() {
		_ = pod.Close()
		_ = server.Close()
	})
	idle := time.AfterFunc(idleFlow, end)
	pass := func(to, from net.Conn) {
		defer end()
		datagram := make([]byte, largestPacket)
		for {
			size, err := from.Read(datagram)
			if err != nil {
				return
			}
			idle.Reset(idleFlow)
			_, _ = to.Write(datagram[:size])
		}
	}
	go pass(server, pod)
	go pass(pod, server)
}
