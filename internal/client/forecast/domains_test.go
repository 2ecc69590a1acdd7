package forecast

import (
	"fmt"
	"strings"
	"testing"
)

func TestAJobOutsideTheDomainsThatWouldDoIsNotInTheWay(t *testing.T) {
	const node = "{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {site: %[1]s, %s}}, " +
		"status: {allocatable: {cpu: %d}}}\n"
	const near = "template: {metadata: {annotations: {kueue.x-k8s.io/podset-required-topology: rack}}, "
	files := fmt.Sprintf(node, "large", "rack: a", 4) + fmt.Sprintf(node, "small", "rack: b", 2) +
		fmt.Sprintf(node, "loose", "", 4)
	for i, site := range []string{"large", "small", "loose"} {
		files += withPodSpec(vcjob(fmt.Sprint("a", i), 2, ""), "nodeSelector: {site: "+site+"}")
	}
	files += strings.Replace(vcjob("b", 3, ""), "template: {", near, 1)
	f, err := clusterOf(t, files).Forecast(t.Context(), noon)
	if err != nil {
		t.Fatal(err)
	}
	const want = "waits for vcjob/a0, whose end is unknown"
	if got := f.Jobs[len(f.Jobs)-1].Describe(noon); !strings.HasPrefix(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
