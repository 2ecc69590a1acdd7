// Package qps drives gRPC's benchmark workers through a scenario, and sums up what they measured.
package qps

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/protobuf/encoding/protojson"
)

type options struct {
	workers, workersFile, scenariosFile, resultFile string
	patience                                        time.Duration
}

// NewCommand returns the muster-driver command.
func NewCommand() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:          "muster-driver",
		Short:        "Run a gRPC benchmark scenario on workers, and print its QPS and latencies",
		Example:      "  muster-driver --workers localhost:10000,localhost:10001 --scenarios-file scenarios.json",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE:         func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.workers, "workers", os.Getenv("QPS_WORKERS"),
		"HOST:PORT of the servers and then the clients, joined by commas ($QPS_WORKERS)")
	flags.StringVar(&o.workersFile, "workers-file", os.Getenv("QPS_WORKERS_FILE"),
		"a file with that list ($QPS_WORKERS_FILE)")
	flags.StringVar(&o.scenariosFile, "scenarios-file", os.Getenv("SCENARIOS_FILE"),
		"a file with one scenario, as JSON ($SCENARIOS_FILE)")
	flags.StringVar(&o.resultFile, "result-file", "scenario_result.json", "where to write the ScenarioResult, as JSON")
	flags.DurationVar(&o.patience, "patience", 2*time.Minute, "how much longer than the scenario says a run may take")
	return cmd
}

func (o *options) run(cmd *cobra.Command) error {
	addresses, err := o.addresses()
	if err != nil {
		return err
	}
	workers, err := dial(addresses)
	// Workers hold their nodes until they are told to quit, so tell them after a failure too.
	defer quit(cmd.Context(), workers)
	if err != nil {
		return err
	}
	scenario, err := readScenario(o.scenariosFile)
	if err != nil {
		return err
	}
	result, err := measure(cmd.Context(), scenario, workers, o.patience)
	if err != nil {
		return err
	}
	data, err := protojson.MarshalOptions{Multiline: true}.Marshal(result)
	reportErr := report(cmd.OutOrStdout(), result)
	saveErr := os.WriteFile(o.resultFile, append(data, '\n'), 0o644)
	return errors.Join(err, reportErr, saveErr)
}

func (o *options) addresses() ([]string, error) {
	list := o.workers
	if list == "" && o.workersFile != "" {
		data, err := os.ReadFile(o.workersFile)
		if err != nil {
			return nil, err
		}
		list = string(data)
	}
	addresses := strings.Fields(strings.ReplaceAll(list, ",", " "))
	if len(addresses) == 0 {
		return nil, errors.New("there are no workers; pass --workers or --workers-file")
	}
	return addresses, nil
}

func report(w io.Writer, result *pb.ScenarioResult) error {
	s := result.Summary
	const format = `%s
QPS: %.1f
Latencies (50/90/95/99/99.9%%-ile): %.1f/%.1f/%.1f/%.1f/%.1f us
Server CPU: %.1f%% user, %.1f%% system
Client CPU: %.1f%% user, %.1f%% system
`
	_, err := fmt.Fprintf(w, format, cmp.Or(result.Scenario.Name, "Scenario"), s.Qps,
		s.Latency_50/1e3, s.Latency_90/1e3, s.Latency_95/1e3, s.Latency_99/1e3, s.Latency_999/1e3,
		s.ServerUserTime, s.ServerSystemTime, s.ClientUserTime, s.ClientSystemTime)
	return err
}
