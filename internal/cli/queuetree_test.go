package cli

import (
	"regexp"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/schedule/queues"
)

func TestOnlyTheWideTableHasTheInheritedMinRuntimeAndNamespaces(t *testing.T) {
	rules := map[string]string{queues.MinRuntimeAnnotation: "10m", queues.NamespacesAnnotation: "team=vision"}
	tree := queues.NewTree([]*scheduling.Queue{
		{ObjectMeta: metav1.ObjectMeta{Name: "lab", Annotations: rules}},
		{ObjectMeta: metav1.ObjectMeta{Name: "vision"}, Spec: scheduling.QueueSpec{Parent: "lab"}},
	})
	overview := &jobs.Overview{Queues: []*jobs.Queue{{Name: "vision", Node: tree.Find("vision")}}}
	columns := regexp.MustCompile(`MIN-RUNTIME +NAMESPACES\nvision .* 10m +team=vision\n`)
	for _, wide := range []bool{false, true} {
		if got := drawTree(overview, []string{"vision"}).table(wide).String(); columns.MatchString(got) != wide {
			t.Errorf("wide is %v:\n%s", wide, got)
		}
	}
}
