package controller

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

var resourceSeconds = prometheus.NewDesc(
	"muster_queue_resource_seconds_total",
	"Room that the gangs which name a queue have had, times how long they had it.",
	[]string{"queue", "resource"},
	nil,
)

// meter adds up resource-seconds. It is a reconciler that writes nothing, so that it sees each change of a gang's
// room. Samples would miss the gangs that come and go between two of them.
type meter struct {
	mu       sync.Mutex
	gangs    map[plan.Key]charge
	accounts map[string]*account
}

// charge is the room that one gang has.
type charge struct {
	account *account
	room    fit.Amounts
}

// account is that of one queue.
type account struct {
	room fit.Amounts
	// seconds is complete up to until.
	seconds map[corev1.ResourceName]float64
	until   time.Time
}

func newMeter() *meter {
	return &meter{gangs: map[plan.Key]charge{}, accounts: map[string]*account{}}
}

func (*meter) Name() string { return "meter" }

func (*meter) Watches() []plan.Watch {
	ifPlaced := func(_ plan.View, g *v1alpha1.Gang) []plan.Key {
		if g.Status.PlacedAt == nil {
			return nil
		}
		return []plan.Key{plan.KeyOf(g)}
	}
	return []plan.Watch{plan.Gangs.Watch(ifPlaced)}
}

func (m *meter) Decide(s plan.Snapshot) plan.Plan {
	var room fit.Amounts
	g := plan.Gangs.Get(s.View, s.Key)
	if g != nil {
		room = gang.Parse(g).Allocated()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if old, charged := m.gangs[s.Key]; charged {
		old.account.advance(s.Now)
		old.account.room.Add(old.room, -1)
		delete(m.gangs, s.Key)
	}
	if len(room) > 0 {
		a := m.accountOf(g.Spec.Queue)
		a.advance(s.Now)
		a.room.Add(room, 1)
		m.gangs[s.Key] = charge{account: a, room: room}
	}
	return plan.Plan{}
}

func (m *meter) accountOf(queue string) *account {
	if m.accounts[queue] == nil {
		m.accounts[queue] = &account{room: fit.Amounts{}, seconds: map[corev1.ResourceName]float64{}}
	}
	return m.accounts[queue]
}

// advance ignores an earlier time, which a pass that ran beside another may bring.
func (a *account) advance(now time.Time) {
	if !now.After(a.until) {
		return
	}
	for name := range a.room {
		a.seconds[name] += inBaseUnits(a.room, name) * now.Sub(a.until).Seconds()
	}
	a.until = now
}

func (m *meter) read(now time.Time) (counters []prometheus.Metric) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for queue, a := range m.accounts {
		a.advance(now)
		for name, seconds := range a.seconds {
			counter := prometheus.MustNewConstMetric(
				resourceSeconds,
				prometheus.CounterValue,
				seconds,
				queue,
				string(name),
			)
			counters = append(counters, counter)
		}
	}
	return counters
}
