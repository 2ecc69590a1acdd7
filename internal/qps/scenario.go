package qps

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/protobuf/encoding/protojson"
)

func readScenario(path string) (*pb.Scenario, error) {
	if path == "" {
		return nil, errors.New("there is no scenario; pass --scenarios-file")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	scenario, err := parseScenario(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return scenario, nil
}

// parseScenario takes "scenarios" as one object, as LoadTests have it, or as a list of one.
func parseScenario(data []byte) (*pb.Scenario, error) {
	var file struct{ Scenarios json.RawMessage }
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &file); err != nil {
		return nil, err
	}
	var list []json.RawMessage
	err := json.Unmarshal(file.Scenarios, &list)
	if err != nil && file.Scenarios != nil {
		list = []json.RawMessage{file.Scenarios}
	}
	if len(list) != 1 {
		return nil, fmt.Errorf(`"scenarios" has %d scenarios, and must have one`, len(list))
	}
	scenario := &pb.Scenario{}
	// Scenarios that other languages' tools wrote have fields which are newer than Go's.
	if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(list[0], scenario); err != nil {
		return nil, err
	}
	if scenario.ClientConfig == nil || scenario.ServerConfig == nil || scenario.BenchmarkSeconds < 1 ||
		scenario.NumServers < 1 {
		return nil, errors.New("the scenario needs client_config, server_config, num_servers and benchmark_seconds")
	}
	// Go's worker crashes without these.
	client := scenario.ClientConfig
	if client.GetHistogramParams().GetResolution() <= 0 || client.HistogramParams.MaxPossible <= 1 {
		client.HistogramParams = &pb.HistogramParams{Resolution: 0.01, MaxPossible: 60e9}
	}
	if client.GetLoadParams().GetLoad() == nil {
		client.LoadParams = &pb.LoadParams{Load: &pb.LoadParams_ClosedLoop{ClosedLoop: &pb.ClosedLoopParams{}}}
	}
	return scenario, nil
}
