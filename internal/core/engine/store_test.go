package engine

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/plan"
)

var theKey = plan.Key{Name: "pod"}

// write is one version of theKey. That of a deletion holds the object that went.
type write struct {
	pod     *corev1.Pod
	deleted bool
}

func drawWrites(r *rand.Rand) []write {
	writes := []write{{deleted: true}}
	for version := 1; version <= 12; version++ {
		last := writes[version-1]
		next := write{
			pod: &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{
					Name:            theKey.Name,
					ResourceVersion: strconv.Itoa(version),
					UID:             types.UID(fmt.Sprint(version)),
				},
			},
		}
		if !last.deleted {
			next.pod.UID = last.pod.UID
			next.deleted = r.IntN(3) == 0
		}
		if r.IntN(2) == 0 {
			next.pod.Status.Phase = corev1.PodSucceeded
		}
		writes = append(writes, next)
	}
	return writes
}

// shown returns the earliest moment, from a given one on, whose state the store shows.
func shown(s *store, writes []write, from int) (moment int, found bool) {
	for moment = from; moment < len(writes); moment++ {
		w := writes[moment]
		obj := s.get(theKey)
		if (w.deleted && obj == nil) ||
			(!w.deleted && reflect.DeepEqual(obj, w.pod)) {
			return moment, true
		}
	}
	return 0, false
}

// Watch events come in order but late, and replies and lists in any order.
func TestStoreNeverGoesBackOrFallsBehindAReply(t *testing.T) {
	for seed := range uint64(20_000) {
		r := rand.New(rand.NewPCG(seed, 0))
		writes := drawWrites(r)
		s := newStore(plan.Pods.Resource, func(err error) { t.Fatal(err) })
		watched := 0
		floor := 0
		for watched < len(writes)-1 {
			at := 1 + r.IntN(len(writes)-1)
			switch w := writes[at]; {
			case r.IntN(2) == 0:
				watched++
				if writes[watched].deleted {
					s.watchedDelete(writes[watched].pod)
				} else {
					s.watchedPut(writes[watched].pod)
				}
				at = watched
			case r.IntN(8) == 0 && at >= watched:
				var list []plan.Object
				if !w.deleted {
					list = append(list, w.pod)
				}
				s.replace(list, strconv.Itoa(at))
				watched = at
			case w.deleted:
				// The engine removes only an object that it has seen.
				s.replied(writes[at-1].pod)
				s.vanished(theKey, w.pod.UID)
			default:
				s.replied(w.pod)
			}
			var found bool
			floor, found = shown(s, writes, max(floor, at))
			if !found {
				t.Fatalf("seed %d: after version %d the store shows an older state: %v", seed, at, s.get(theKey))
			}
		}
		if len(s.tombstones) > 0 {
			t.Fatalf("seed %d: a tombstone outlives the watch's report: %v", seed, s.tombstones)
		}
	}
}

func TestOnlyDormantObjectsThatNoIndexFilesArePacked(t *testing.T) {
	held := plan.Pods.IndexBy(func(pod *corev1.Pod) []string { return pod.Finalizers })
	s := newStore(plan.Pods.Resource, func(err error) { t.Fatal(err) })
	s.addIndex(held.Index)
	for i, step := range []struct {
		phase      corev1.PodPhase
		finalizers []string
		packed     bool
	}{{corev1.PodRunning, nil, false}, {corev1.PodFailed, []string{"held"}, false}, {corev1.PodFailed, nil, true}} {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Name:            theKey.Name,
				ResourceVersion: strconv.Itoa(i + 1),
				Finalizers:      step.finalizers,
			},
			Status: corev1.PodStatus{Phase: step.phase},
		}
		s.watchedPut(pod)
		if packed := s.entry(theKey).whole == nil; packed != step.packed || !reflect.DeepEqual(s.get(theKey), pod) {
			t.Errorf("%+v: packed is %t, and it reads as %v", step, packed, s.get(theKey))
		}
	}
}
