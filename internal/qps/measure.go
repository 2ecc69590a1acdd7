package qps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const quitPatience = 5 * time.Second

type worker struct {
	pb.WorkerServiceClient
	address, host string
}

func dial(addresses []string) (workers []worker, err error) {
	for _, address := range addresses {
		host, _, err := net.SplitHostPort(address)
		if err != nil {
			return workers, err
		}
		// A pod can be ready before its worker listens.
		conn, err := grpc.NewClient(
			"passthrough:///"+address,
			grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithDefaultCallOptions(grpc.WaitForReady(true)),
		)
		if err != nil {
			return workers, err
		}
		client := pb.NewWorkerServiceClient(conn)
		workers = append(workers, worker{WorkerServiceClient: client, address: address, host: host})
	}
	return workers, nil
}

func quit(ctx context.Context, workers []worker) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), quitPatience)
	defer cancel()
	var group sync.WaitGroup
	for _, w := range workers {
		// One that does not answer has gone already.
		group.Go(func() { _, _ = w.QuitWorker(ctx, &pb.Void{}) })
	}
	group.Wait()
}

// session is a stream to a worker, on which every message gets one reply.
type session[Args, Status any] struct {
	grpc.BidiStreamingClient[Args, Status]
	address string
}

type (
	serverSession = session[pb.ServerArgs, pb.ServerStatus]
	clientSession = session[pb.ClientArgs, pb.ClientStatus]
)

// ask sends to all workers before it reads any reply, so that their measurements cover the same time.
func ask[Args, Status any](sessions []session[Args, Status], args *Args) (replies []*Status, err error) {
	for _, s := range sessions {
		// If the stream has broken, Recv has the cause.
		_ = s.Send(args)
	}
	for _, s := range sessions {
		reply, err := s.Recv()
		if err != nil {
			return nil, fmt.Errorf("worker %s: %w", s.address, err)
		}
		replies = append(replies, reply)
	}
	return replies, nil
}

// finish takes the last measurement, and stops the workers' load or server.
func finish[Args, Status any](sessions []session[Args, Status], mark *Args) ([]*Status, error) {
	replies, err := ask(sessions, mark)
	if err != nil {
		return nil, err
	}
	for _, s := range sessions {
		_ = s.CloseSend()
		if _, err := s.Recv(); !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("worker %s did not stop: %w", s.address, err)
		}
	}
	return replies, nil
}

type benchmark struct {
	result  *pb.ScenarioResult
	servers []serverSession
	clients []clientSession
	targets []string
}

func measure(
	ctx context.Context,
	scenario *pb.Scenario,
	workers []worker,
	patience time.Duration,
) (*pb.ScenarioResult, error) {
	servers := int(scenario.NumServers)
	clients := int(scenario.NumClients)
	if clients <= 0 {
		clients = max(1, len(workers)-servers)
	}
	if servers+clients > len(workers) {
		return nil, fmt.Errorf("the scenario needs %d workers, and there are %d", servers+clients, len(workers))
	}
	ctx, cancel := context.WithTimeout(ctx, seconds(scenario.WarmupSeconds)+seconds(scenario.BenchmarkSeconds)+patience)
	defer cancel()
	b := &benchmark{result: &pb.ScenarioResult{Scenario: scenario}}
	for _, w := range workers[:servers] {
		if err := b.startServer(ctx, w); err != nil {
			return nil, err
		}
	}
	for i, w := range workers[servers : servers+clients] {
		channels := (int(scenario.ClientConfig.ClientChannels) + clients - 1 - i) / clients
		if err := b.startClient(ctx, w, max(1, channels)); err != nil {
			return nil, err
		}
	}
	return b.result, b.run(ctx)
}

func (b *benchmark) startServer(ctx context.Context, w worker) error {
	stream, err := w.RunServer(ctx)
	if err != nil {
		return fmt.Errorf("worker %s: %w", w.address, err)
	}
	server := serverSession{BidiStreamingClient: stream, address: w.address}
	b.servers = append(b.servers, server)
	setup := &pb.ServerArgs{Argtype: &pb.ServerArgs_Setup{Setup: b.result.Scenario.ServerConfig}}
	replies, err := ask([]serverSession{server}, setup)
	if err != nil {
		return err
	}
	b.targets = append(b.targets, net.JoinHostPort(w.host, fmt.Sprint(replies[0].Port)))
	b.result.ServerCores = append(b.result.ServerCores, replies[0].Cores)
	return nil
}

func (b *benchmark) startClient(ctx context.Context, w worker, channels int) error {
	stream, err := w.RunClient(ctx)
	if err != nil {
		return fmt.Errorf("worker %s: %w", w.address, err)
	}
	config := proto.CloneOf(b.result.Scenario.ClientConfig)
	// A worker deals its channels out from its first target, so each starts at another.
	first := len(b.clients) % len(b.targets)
	config.ServerTargets = slices.Concat(b.targets[first:], b.targets[:first])
	config.ClientChannels = int32(channels)
	client := clientSession{BidiStreamingClient: stream, address: w.address}
	b.clients = append(b.clients, client)
	_, err = ask([]clientSession{client}, &pb.ClientArgs{Argtype: &pb.ClientArgs_Setup{Setup: config}})
	return err
}

func (b *benchmark) run(ctx context.Context) error {
	scenario := b.result.Scenario
	mark := &pb.Mark{Reset_: true}
	markServer := &pb.ServerArgs{Argtype: &pb.ServerArgs_Mark{Mark: mark}}
	markClient := &pb.ClientArgs{Argtype: &pb.ClientArgs_Mark{Mark: mark}}
	pause(ctx, scenario.WarmupSeconds)
	_, serverErr := ask(b.servers, markServer)
	_, clientErr := ask(b.clients, markClient)
	if err := errors.Join(serverErr, clientErr); err != nil {
		return err
	}
	start := timestamppb.Now()
	pause(ctx, scenario.BenchmarkSeconds)
	end := timestamppb.Now()
	clients, clientErr := finish(b.clients, markClient)
	servers, serverErr := finish(b.servers, markServer)
	if err := errors.Join(clientErr, serverErr); err != nil {
		return err
	}
	for i, client := range clients {
		// Go's worker drops failed calls without a word.
		if client.GetStats().GetLatencies().GetCount() == 0 {
			return fmt.Errorf("no call of the client %s succeeded", b.clients[i].address)
		}
		b.result.ClientStats = append(b.result.ClientStats, client.Stats)
		b.result.ClientSuccess = append(b.result.ClientSuccess, true)
	}
	for _, server := range servers {
		b.result.ServerStats = append(b.result.ServerStats, server.Stats)
		b.result.ServerSuccess = append(b.result.ServerSuccess, true)
	}
	summarise(b.result)
	b.result.Summary.StartTime = start
	b.result.Summary.EndTime = end
	return nil
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

// pause returns early, and without an error, if ctx ends. The next request to a worker reports that.
func pause(ctx context.Context, n int32) {
	select {
	case <-ctx.Done():
	case <-time.After(seconds(n)):
	}
}
