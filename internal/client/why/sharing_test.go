package why

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/schedule/queues"
)

func cpus(n int64) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(n, resource.DecimalSI)}
}

// lending is a gang of 4 CPUs that waits in "owner", while "guest" runs below "lab".
type lending struct {
	entitlement, labBorrows int64
	evict                   string
	unreclaimable           bool
}

func (l lending) facts(t *testing.T) Facts {
	facts := factsAboutGang(t, "{reason: NoRoom, message: needs 4 cpu}")
	facts.Gang.Spec.Queue = "owner"
	facts.Gang.Spec.PodSets = []v1alpha1.PodSet{{Name: "w", Members: "0-3", Required: "0-3", Requests: cpus(1)}}
	tree := queues.NewTree([]*scheduling.Queue{
		{ObjectMeta: metav1.ObjectMeta{Name: "guest"}, Spec: scheduling.QueueSpec{Parent: "lab"}},
		{
			ObjectMeta: metav1.ObjectMeta{Name: "lab", Annotations: map[string]string{queues.EvictAnnotation: l.evict}},
			Spec:       scheduling.QueueSpec{Reclaimable: new(!l.unreclaimable)},
		},
		{ObjectMeta: metav1.ObjectMeta{Name: "owner"}},
	})
	facts.Queues = []*jobs.Queue{
		{Name: "guest", Node: tree.Find("guest"), Running: 1, Share: jobs.Share{Borrowed: cpus(6)}},
		{Name: "lab", Node: tree.Find("lab"), Share: jobs.Share{Borrowed: cpus(l.labBorrows)}},
		{Name: "owner", Node: tree.Find("owner"), Share: jobs.Share{Entitlement: cpus(l.entitlement)}},
	}
	return facts
}

func TestABorrowerIsNamedOnlyIfItsRulesAloneStopAReclaim(t *testing.T) {
	const borrows = "the queue guest borrows 6 cpu, and "
	for l, want := range map[lending]string{
		{entitlement: 4, labBorrows: 4, evict: "none"}: borrows + "does not allow reclaim",
		{entitlement: 4, labBorrows: 4, evict: "reclaim", unreclaimable: true}: borrows +
			"lab has spec.reclaimable: false",
		{entitlement: 4, labBorrows: 4, evict: "reclaim"}: "",
		{entitlement: 3, labBorrows: 4, evict: "none"}:    "",
		{entitlement: 4, labBorrows: 0, evict: "none"}:    "",
	} {
		aboutGang := func(cause string) bool { return strings.HasPrefix(cause, "its gang") }
		if got := strings.Join(slices.DeleteFunc(Explain(l.facts(t)).Causes, aboutGang), ""); got != want {
			t.Errorf("%+v: got %q, want %q", l, got, want)
		}
	}
}
