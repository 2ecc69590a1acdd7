package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"muster.dev/muster/internal/local/cluster"
)

// OnFreshServer runs use against a new etcd and API server. Its context ends if a component dies.
func (b Binaries) OnFreshServer(ctx context.Context, use func(context.Context, *cluster.Cluster) error) (err error) {
	local, err := cluster.Start(ctx, cluster.Options{Executable: b.Path("muster")})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, local.Stop()) }()
	ctx, cancel := local.WhileRunning(ctx)
	defer cancel()
	return use(ctx, local)
}

// Writes counts requests that write, by keys such as "PUT jobs/status".
type Writes map[string]int

// WritesSoFar asks the API server.
func WritesSoFar(ctx context.Context, client kubernetes.Interface) (Writes, error) {
	text, err := client.Discovery().RESTClient().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	writes := Writes{}
	for _, metric := range families["apiserver_request_total"].GetMetric() {
		labels := map[string]string{}
		for _, label := range metric.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		if slices.Contains([]string{"POST", "PUT", "PATCH", "APPLY", "DELETE"}, labels["verb"]) {
			key := strings.TrimSuffix(labels["verb"]+" "+labels["resource"]+"/"+labels["subresource"], "/")
			writes[key] += int(metric.GetCounter().GetValue())
		}
	}
	return writes, err
}

// WritesOnceQuiet returns the counts once a whole interval has added nothing to their total.
func WritesOnceQuiet(
	ctx context.Context,
	client kubernetes.Interface,
	interval time.Duration,
	total func(Writes) int,
) (writes Writes, err error) {
	last := -1
	err = wait.PollUntilContextCancel(ctx, interval, true, func(ctx context.Context) (bool, error) {
		writes, err = WritesSoFar(ctx, client)
		quiet := total(writes) == last
		last = total(writes)
		return quiet, err
	})
	return writes, err
}

// Since returns what has been added to earlier counts.
func Since[M ~map[string]V, V int | time.Duration](now, earlier M) M {
	added := M{}
	for key, value := range now {
		if value != earlier[key] {
			added[key] = value - earlier[key]
		}
	}
	return added
}

// List puts counts into words.
func List[V any](counts map[string]V) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(key, " ", counts[key]))
	}
	return strings.Join(parts, ", ")
}

// Usage reads /proc, because the peak memory in a child's rusage starts from its parent's.
// Where there is no /proc, it reports nothing.
func Usage(pid int) (cpu time.Duration, peakBytes int64) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, 0
	}
	stat, _ := process.Stat()
	status, _ := process.NewStatus()
	return time.Duration(stat.CPUTime() * float64(time.Second)).Round(time.Millisecond), int64(status.VmHWM)
}

// Resident returns the bytes of memory that a process has now, or 0 where there is no /proc.
func Resident(pid int) int64 {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	status, _ := process.NewStatus()
	return int64(status.VmRSS)
}

// CPUSoFar returns the CPU time of each process.
func CPUSoFar(pids map[string]int) map[string]time.Duration {
	used := map[string]time.Duration{}
	for name, pid := range pids {
		used[name], _ = Usage(pid)
	}
	return used
}
