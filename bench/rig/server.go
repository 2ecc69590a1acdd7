package rig

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"
	"k8s.io/client-go/kubernetes"

	"muster.dev/muster/internal/local/cluster"
)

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
			writes[strings.TrimSuffix(labels["verb"]+" "+labels["resource"]+"/"+labels["subresource"], "/")] += int(
				metric.GetCounter().GetValue(),
			)
		}
	}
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

// CPUSoFar returns that of each component.
func CPUSoFar(local *cluster.Cluster) map[string]time.Duration {
	used := map[string]time.Duration{}
	for name, pid := range local.PIDs() {
		used[name], _ = Usage(pid)
	}
	return used
}
