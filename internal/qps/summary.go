package qps

import (
	"math"

	pb "google.golang.org/grpc/interop/grpc_testing"
)

// summarise fills in what follows from the workers' statistics.
func summarise(r *pb.ScenarioResult) {
	s := &pb.ScenarioResultSummary{}
	all := &pb.HistogramData{MinSeen: math.Inf(1)}
	for _, client := range r.ClientStats {
		merge(all, client.Latencies)
		s.Qps += client.Latencies.Count / client.TimeElapsed
		s.ClientUserTime += 100 * client.TimeUser / client.TimeElapsed
		s.ClientSystemTime += 100 * client.TimeSystem / client.TimeElapsed
	}
	cores := 0.0
	for i, server := range r.ServerStats {
		cores += float64(r.ServerCores[i])
		s.ServerUserTime += 100 * ratio(server.GetTimeUser(), server.GetTimeElapsed())
		s.ServerSystemTime += 100 * ratio(server.GetTimeSystem(), server.GetTimeElapsed())
	}
	s.QpsPerServerCore = ratio(s.Qps, cores)
	s.SuccessfulRequestsPerSecond = s.Qps
	s.ServerQueriesPerCpuSec = ratio(100*s.Qps, s.ServerUserTime+s.ServerSystemTime)
	s.ClientQueriesPerCpuSec = ratio(100*s.Qps, s.ClientUserTime+s.ClientSystemTime)
	at := func(share float64) float64 {
		return quantile(all, r.Scenario.ClientConfig.HistogramParams.Resolution, share)
	}
	s.Latency_50 = at(0.5)
	s.Latency_90 = at(0.9)
	s.Latency_95 = at(0.95)
	s.Latency_99 = at(0.99)
	s.Latency_999 = at(0.999)
	r.Latencies = all
	r.Summary = s
}

func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

func merge(into, other *pb.HistogramData) {
	into.Bucket = append(into.Bucket, make([]uint32, max(0, len(other.Bucket)-len(into.Bucket)))...)
	for i, count := range other.Bucket {
		into.Bucket[i] += count
	}
	into.MinSeen = min(into.MinSeen, other.MinSeen)
	into.MaxSeen = max(into.MaxSeen, other.MaxSeen)
	into.Sum += other.Sum
	into.SumOfSquares += other.SumOfSquares
	into.Count += other.Count
}

// quantile takes calls to be spread evenly within a bucket, of which number i starts at (1 + resolution)^i ns.
func quantile(h *pb.HistogramData, resolution, share float64) float64 {
	left := share * h.Count
	for i, count := range h.Bucket {
		if count > 0 && left <= float64(count) {
			start := math.Pow(1+resolution, float64(i))
			return min(max(start*(1+resolution*left/float64(count)), h.MinSeen), h.MaxSeen)
		}
		left -= float64(count)
	}
	return h.MaxSeen
}
