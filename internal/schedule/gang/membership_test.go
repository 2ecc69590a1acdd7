package gang

import (
	"fmt"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/test/view"
)

var (
	owner = tracking.NewOwner(plan.Jobs.Resource)
	job   = &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "test", Name: "train", UID: "job"}}
	now   = time.Unix(1_000_000, 0)
)

// join takes a Gang that may be nil.
func join(t *testing.T, ticket *Ticket, g *v1alpha1.Gang, dryRuns map[plan.Ref]plan.DryRunResult) *Membership {
	objects := view.Objects{}
	if g != nil {
		objects[plan.Gangs.Resource] = []plan.Object{g}
	}
	return Join(plan.Snapshot{View: view.Of(t, Watches(owner), objects), Now: now, DryRuns: dryRuns}, job, ticket)
}

// wanting has members 0 to 2, of which the first two are required.
func wanting(queue string) v1alpha1.GangSpec {
	sample := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace}}
	return v1alpha1.GangSpec{
		Queue:   queue,
		PodSets: []v1alpha1.PodSet{PodSet("w", sample, intset.Of(0, 1, 2), intset.Of(0, 1))},
	}
}

func only(t *testing.T, verb plan.Verb, effects []plan.Effect) plan.Effect {
	t.Helper()
	if len(effects) != 1 || effects[0].Verb != verb {
		t.Fatalf("want one %s, got %+v", verb, effects)
	}
	return effects[0]
}

// created returns the Gang that a job makes once the server has answered its dry run.
func created(t *testing.T, answer plan.DryRunResult) *v1alpha1.Gang {
	dryRun := only(t, plan.DryRun, join(t, &Ticket{}, nil, nil).Request(owner, wanting("a")))
	m := join(t, &Ticket{}, nil, map[plan.Ref]plan.DryRunResult{dryRun.Target: answer})
	return only(t, plan.Create, m.Request(owner, wanting("a"))).Object.(*v1alpha1.Gang)
}

func placedGang(t *testing.T) *v1alpha1.Gang {
	g := created(t, plan.DryRunResult{Object: &corev1.Pod{}})
	g.Status.PlacedAt = new(metav1.NewTime(now))
	g.Status.PodSets = []v1alpha1.PodSetStatus{{Name: "w", Seats: map[string]string{"n1": "0,2"}}}
	return g
}

func TestAGangHasThePodThatTheServerWouldStore(t *testing.T) {
	stored := &corev1.Pod{Spec: corev1.PodSpec{Tolerations: []corev1.Toleration{{Key: "added"}}}}
	g := created(t, plan.DryRunResult{Object: stored})
	if got := g.Spec.PodSets[0].Template.Spec.Tolerations; len(got) != 1 || g.Spec.Size != 3 || g.Spec.Minimum != 2 {
		t.Errorf("the spec is %+v", g.Spec)
	}
	if effects := join(t, &Ticket{}, g, nil).Request(owner, wanting("a")); len(effects) > 0 {
		t.Errorf("an unchanged job asks for %+v", effects)
	}
}

func TestARefusedDryRunIsRepeatedUnlessTheGangOnlyWaitsItsTurn(t *testing.T) {
	for reason, repeats := range map[tracking.Reason]bool{tracking.Quota: true, tracking.Queued: false} {
		g := created(t, plan.DryRunResult{Refusal: "exceeded quota: q"})
		g.Status.Reason = string(reason)
		m := join(t, &Ticket{}, g, nil)
		if effects := m.Request(
			owner,
			wanting("a"),
		); (len(effects) > 0) != repeats ||
			m.NextDryRun().IsZero() == repeats {
			t.Errorf("%s: the job asks for %+v, and again at %s", reason, effects, m.NextDryRun())
		}
	}
}

func TestANewWordingOfARefusalIsStoredOnlyAfterAWhile(t *testing.T) {
	for age, stored := range map[time.Duration]bool{time.Second: false, time.Minute: true} {
		g := created(t, plan.DryRunResult{Refusal: "denied request 1"})
		g.Spec.PodSets[0].RefusedAt.Time = now.Add(-age)
		dryRun := only(t, plan.DryRun, join(t, &Ticket{}, g, nil).Request(owner, wanting("a")))
		m := join(t, &Ticket{}, g, map[plan.Ref]plan.DryRunResult{dryRun.Target: {Refusal: "denied request 2"}})
		if effects := m.Request(owner, wanting("a")); (len(effects) > 0) != stored {
			t.Errorf("after %s, the job asks for %+v", age, effects)
		}
	}
}

func TestOnlyAGangWithoutRoomChangesItsQueue(t *testing.T) {
	waiting := created(t, plan.DryRunResult{Object: &corev1.Pod{}})
	moved := only(t, plan.Update, join(t, &Ticket{}, waiting, nil).Request(owner, wanting("b")))
	if queue := moved.Object.(*v1alpha1.Gang).Spec.Queue; queue != "b" {
		t.Errorf("the waiting gang is in %s", queue)
	}
	if effects := join(t, &Ticket{}, placedGang(t), nil).Request(owner, wanting("b")); len(effects) > 0 {
		t.Errorf("a placed gang asks for %+v", effects)
	}
}

func TestWhichSeatsAreVacant(t *testing.T) {
	refusal := Ticket{Refusals: []v1alpha1.NodeRefusal{{Node: "n1", Serial: 1}}}
	ungate := func(g *v1alpha1.Gang) { g.Status.PodSets[0].Released = true }
	heed := func(g *v1alpha1.Gang) { g.Status.HeededRefusal = 1 }
	for name, c := range map[string]struct {
		ticket Ticket
		edit   func(*v1alpha1.Gang)
		want   string
	}{
		"before the stage is ungated": {edit: func(*v1alpha1.Gang) {}, want: "[0]"},
		"afterwards":                  {edit: ungate, want: "[0 2]"},
		"in a later stage":            {edit: func(g *v1alpha1.Gang) { g.Spec.PodSets[0].Deferred = true }, want: "[]"},
		"on a node that has refused":  {ticket: refusal, edit: func(*v1alpha1.Gang) {}, want: "[]"},
		"given again after a refusal": {ticket: refusal, edit: heed, want: "[0]"},
	} {
		g := placedGang(t)
		c.edit(g)
		m := join(t, &c.ticket, g, nil)
		var vacant []int
		for member := range 4 {
			if m.Vacant(Seat{Set: "w", Member: member}) {
				vacant = append(vacant, member)
			}
		}
		if fmt.Sprint(vacant) != c.want {
			t.Errorf("%s: %v are vacant, want %s", name, vacant, c.want)
		}
	}
}

func TestATakeBackStartsANewRoundAfterABackOff(t *testing.T) {
	backOffs := map[int]time.Duration{0: 10 * time.Second, 2: 40 * time.Second, 99: 10 * time.Minute}
	for takeBacks, backOff := range backOffs {
		g := placedGang(t)
		g.Status.State = v1alpha1.GangTakenBack
		g.Status.RefusedNodes = []string{"n1"}
		ticket := &Ticket{TakeBacks: takeBacks}
		m := join(t, ticket, g, nil)
		only(t, plan.Delete, m.Request(owner, wanting("a")))
		if ticket.Round != 1 || m.BackOffEnd().Sub(now) != backOff || ticket.Refusals[0].Node != "n1" {
			t.Errorf("after %d take-backs, the ticket is %+v", takeBacks, ticket)
		}
	}
}

func TestATicketKeepsTheNewestRefusalsOnceEach(t *testing.T) {
	var ticket Ticket
	at := func(second int) metav1.Time { return metav1.Unix(int64(second), 0) }
	for i := range MaxRefusals + 5 {
		ticket.noteRefusal(v1alpha1.NodeRefusal{Node: fmt.Sprint("n", i), At: at(i)})
	}
	ticket.noteRefusal(v1alpha1.NodeRefusal{Node: "n10", At: at(100)})
	if len(ticket.Refusals) != MaxRefusals || ticket.Refusals[0].Node != "n5" || LatestRefusal(ticket.Refusals) != 38 {
		t.Errorf("the ticket has %+v", ticket.Refusals)
	}
	if !ticket.knowsRefusal("n0", at(0)) || !ticket.knowsRefusal("n10", at(100)) ||
		ticket.knowsRefusal("n10", at(101)) {
		t.Error("an old refusal would be noted again, or a new one missed")
	}
}
