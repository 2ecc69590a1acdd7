package sim

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/util/workqueue"

	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/internal/verify/faults"
)

// coveringSeeds are enough to reach every fault, move and verdict but the rare ones, which take longSeeds.
const coveringSeeds, longSeeds = 2000, 20_000

var rare = []string{"Volcano reason TaskFailed", "Volcano reason Unknown"}

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed")
	seeds     = flag.Int("seeds", defaultSeeds, "how many seeds to run")
	listOnly  = flag.Bool("list-failures", false, "go on after a seed has failed, and shrink none")
)

func TestMain(m *testing.M) {
	// A seed's heap is tiny, so by default collecting it would take a third of the time.
	debug.SetGCPercent(1000)
	m.Run()
}

// exploreAll stops at the first seed that fails.
func exploreAll(t testing.TB, first uint64, count int) (reached map[string]int) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var mu sync.Mutex
	reached = map[string]int{}
	workqueue.ParallelizeUntil(ctx, runtime.GOMAXPROCS(0), count, func(i int) {
		run := Explore(first + uint64(i))
		mu.Lock()
		defer mu.Unlock()
		for name, n := range run.Reached {
			reached[name] += n
		}
		if run.Failure != nil && *listOnly {
			t.Errorf("seed %d: %s", first+uint64(i), run.Failure)
		} else if run.Failure != nil && ctx.Err() == nil {
			stop()
			t.Error(explain(first+uint64(i), run))
		}
	})
	return reached
}

func explain(seed uint64, run Run) string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	shrunk := Shrink(run)
	line("%s\n\nTo replay it: go test ./test/sim -run TestSeeds -seed %d -seeds 1", run.Failure, seed)
	line("\nShrunk from %d lines to %d:\n", len(run.Lines), len(shrunk.Lines))
	for _, l := range shrunk.Lines {
		line("%s", l)
	}
	line("\nWhat that script does:\n")
	line("\n%s", Replay(shrunk.Lines, line).Failure)
	return text.String()
}

func TestSeeds(t *testing.T) {
	reached := exploreAll(t, *firstSeed, *seeds)
	if t.Failed() || *seeds < coveringSeeds {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(reached)) {
		t.Logf("%9d %s", reached[name], name)
	}
	wanted := append(
		Moves(),
		"move set up 8 jobs",
		"move bystanders",
		"denied",
		"write of a deposed leader",
		string(audit.RoomTaken),
		string(audit.LateCreate),
		"outcome refused",
		"Complete CompletionsReached",
		"Complete SuccessPolicy",
		"Failed BackoffLimitExceeded",
		"Failed DeadlineExceeded",
		"Failed FailedIndexes",
		"Failed MaxFailedIndexesExceeded",
		"Failed PodFailurePolicy",
		"Suspended JobSuspended",
		"Blocked FailedCreate",
		"Blocked Conflict",
		"Blocked FailedWrite",
		"Volcano Completed",
		"Volcano Failed",
		"Volcano Terminated",
		"Volcano Aborted",
		"Volcano Restarting",
		"Volcano reason MaxRetryExceeded",
		"Volcano reason MinSuccessReached",
		"Volcano reason TooFewSucceeded",
		"Volcano reason DependsOn",
		"Gang Waiting NoRoom",
		"Gang Waiting Queued",
		"Gang Waiting QueueLimit",
		"Gang Waiting QueueClosed",
		"Gang Waiting Quota",
		"Gang TakenBack NotBound",
		"Gang TakenBack NotCreated",
		"Gang TakenBack SeatLost",
		"Gang Waiting Evicting",
		"Gang Waiting BadQueue",
		"Gang Waiting QueueForbidden",
		"Gang TakenBack Evicted",
		"Reclaim whole",
		"Reclaim in part",
		"Preempt whole",
		"Preempt in part",
		"claim with several victims",
		"claim rewritten",
		"claim met",
		"claim dropped",
		"Gang Waiting Topology",
		"claim in a domain",
		"in a domain Running ",
		"in a domain TakenBack SeatLost",
		"in a domain TakenBack Evicted",
		"Gang Waiting AwaitsNodes",
		"Gang Running AwaitsNodes",
		"Gang Waiting NodesOverdue",
		"request for nodes met",
		"nodes kept for a later stage",
		"with devices Running ",
		"with devices Waiting Device",
		"with devices Waiting Evicting",
		"with devices Starting Provisioning",
		"with devices TakenBack Evicted",
		"PodGroup Pending",
		"PodGroup Inqueue",
		"PodGroup Running",
		"PodGroup Unknown",
		"PodGroup Completed",
		"group holds sums without pods",
		"group taken back",
		"group evicted whole",
		"group evicted in part",
		"group claims",
		"PodGuard degraded",
		"CronJob waits JobAlreadyActive",
		"CronJob waits MissedSchedule",
		"JobFlow waits InvalidSpec",
		"JobFlow waits NoTemplate",
		"JobFlow Succeed",
		"JobFlow Failed",
		"JobSet Completed",
		"JobSet Failed",
		"JobSet restarted",
		"JobSet waits DependsOn",
		"JobSet's Gang TakenBack Evicted",
		"LoadTest Succeeded ",
		"LoadTest Errored TimeoutErrored",
		"LoadTest Errored ContainerError",
		"LoadTest Errored KubernetesError",
		"LoadTest Errored PoolError",
		"LoadTest Errored ConfigurationError",
	)
	for _, event := range policyEvents {
		wanted = append(wanted, "Volcano reason "+event)
	}
	for _, action := range append(policyActions, "ResumeJob") {
		wanted = append(wanted, "action "+action)
	}
	for _, fault := range slices.Concat(requestFaults, faults.OfReads, []faults.Name{faults.Lag}) {
		wanted = append(wanted, string(fault))
	}
	for _, name := range wanted {
		if reached[name] == 0 && (*seeds >= longSeeds || !slices.Contains(rare, name)) {
			t.Errorf("no seed reached %q", name)
		}
	}
}

func TestASeedAndItsScriptReplayExactly(t *testing.T) {
	for seed := range uint64(30) {
		first := Explore(seed)
		if diff := cmp.Diff(first, Explore(seed)); diff != "" {
			t.Fatalf("seed %d ran differently the second time:\n%s", seed, diff)
		}
		maps.DeleteFunc(first.Reached, func(name string, _ int) bool { return strings.HasPrefix(name, "move ") })
		if diff := cmp.Diff(first, Replay(first.Lines, nil)); diff != "" {
			t.Fatalf("the script of seed %d ran differently:\n%s", seed, diff)
		}
	}
}

func BenchmarkTwoThousandSeeds(b *testing.B) {
	for b.Loop() {
		exploreAll(b, 0, coveringSeeds)
	}
}
