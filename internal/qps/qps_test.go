package qps

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/protobuf/encoding/protojson"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startWorkers returns the addresses of grpc-go's workers, and a function that waits for them to exit by themselves.
func startWorkers(t *testing.T, count int) (addresses string, awaitExit func()) {
	path, err := exec.Command("go", "tool", "-modfile=../../tools/go.mod", "-n", "worker").Output()
	check(t, err)
	var list []string
	var workers []*exec.Cmd
	var reserved []net.Listener
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		reserved = append(reserved, listener)
		list = append(list, listener.Addr().String())
	}
	for _, listener := range reserved {
		check(t, listener.Close())
		port := fmt.Sprint("--driver_port=", listener.Addr().(*net.TCPAddr).Port)
		worker := exec.CommandContext(t.Context(), strings.TrimSpace(string(path)), port)
		check(t, worker.Start())
		workers = append(workers, worker)
	}
	return strings.Join(list, ","), func() {
		for _, worker := range workers {
			check(t, worker.Wait())
		}
	}
}

func drive(t *testing.T, workers, scenario string) (output string, result *pb.ScenarioResult, err error) {
	dir := t.TempDir()
	in := filepath.Join(dir, "in.json")
	out := filepath.Join(dir, "out.json")
	stdout := &bytes.Buffer{}
	check(t, os.WriteFile(in, []byte(scenario), 0o600))
	cmd := NewCommand()
	cmd.SetOut(stdout)
	cmd.SetErr(stdout)
	cmd.SetArgs([]string{"--workers", workers, "--scenarios-file", in, "--result-file", out})
	if err := cmd.ExecuteContext(t.Context()); err != nil {
		return "", nil, err
	}
	data, err := os.ReadFile(out)
	check(t, err)
	result = &pb.ScenarioResult{}
	return stdout.String(), result, protojson.Unmarshal(data, result)
}

const pingPong = `{"scenarios": {"name": "ping-pong", "num_servers": 1, "benchmark_seconds": 2, "server_config": {},
	"client_config": {"rpc_type": "UNARY", "client_channels": 2, "outstanding_rpcs_per_channel": 1}}}`

func TestTheResultOfRealWorkersIsConsistent(t *testing.T) {
	t.Parallel()
	workers, awaitExit := startWorkers(t, 3)
	output, r, err := drive(t, workers, pingPong)
	check(t, err)
	awaitExit()
	s := r.Summary
	calls := 0.0
	inBuckets := 0.0
	rate := 0.0
	for _, client := range r.ClientStats {
		calls += client.Latencies.Count
		rate += client.Latencies.Count / client.TimeElapsed
		// With one call at a time, the calls cannot have taken longer than the run, but for one that began before it.
		if busy := (client.Latencies.Sum - client.Latencies.MaxSeen) / 1e9; busy > client.TimeElapsed {
			t.Errorf("the calls of %.2f s took %.2f s", client.TimeElapsed, busy)
		}
	}
	for _, count := range r.Latencies.Bucket {
		inBuckets += float64(count)
	}
	if len(r.ClientStats) != 2 || len(r.ServerStats) != 1 || calls != r.Latencies.Count || calls != inBuckets ||
		math.Abs(rate-s.Qps) > 1e-6 {
		t.Errorf("%d clients made %v calls at %v a second, and the buckets have %v: %v",
			len(r.ClientStats), calls, rate, inBuckets, s)
	}
	slowest := r.Latencies.MaxSeen
	order := []float64{
		1, r.Latencies.MinSeen, s.Latency_50, s.Latency_90, s.Latency_95, s.Latency_99, s.Latency_999, slowest,
	}
	if !slices.IsSorted(order) || s.Latency_50 == slowest {
		t.Errorf("the latencies are out of order: %v", order)
	}
	want := fmt.Sprintf("ping-pong\nQPS: %.1f\nLatencies (50/90/95/99/99.9%%-ile): %.1f/", s.Qps, s.Latency_50/1e3)
	if !strings.HasPrefix(output, want) {
		t.Errorf("the output is %q, want %q…", output, want)
	}
}

func TestWorkersQuitAfterAFailure(t *testing.T) {
	t.Parallel()
	workers, awaitExit := startWorkers(t, 1)
	_, _, err := drive(t, workers, pingPong)
	if err == nil || !strings.Contains(err.Error(), "needs 2 workers, and there are 1") {
		t.Errorf("the error is %v", err)
	}
	awaitExit()
}

func TestQuantilesAreWithinABucketOfThoseOfTheSamples(t *testing.T) {
	const resolution = 0.01
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		all := &pb.HistogramData{MinSeen: math.Inf(1)}
		samples := make([]float64, 1+random.IntN(200))
		for i := range samples {
			samples[i] = math.Exp(5 + 10*random.Float64())
			buckets := append(make([]uint32, int(math.Log(samples[i])/math.Log(1+resolution))), 1)
			merge(all, &pb.HistogramData{Bucket: buckets, MinSeen: samples[i], MaxSeen: samples[i], Count: 1})
		}
		slices.Sort(samples)
		share := random.Float64()
		got := quantile(all, resolution, share)
		want := samples[int(math.Ceil(share*all.Count))-1]
		if math.Abs(got/want-1) > resolution {
			t.Fatalf("the quantile %v of %d samples is %v, want %v", share, len(samples), got, want)
		}
	}
}
