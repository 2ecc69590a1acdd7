package controller

import (
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/utils/lru"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/kinds"
)

// These are the limits of client-go's recorder.
const (
	eventBurst       = 25
	eventsPerSecond  = 1.0 / 300
	rememberedTopics = 4096
)

type topic struct {
	about  types.UID
	reason string
}

// startEvents sends events until stop is called. The recorder drops an object's excess only after it has
// worked out a patch for each, which would be a tenth of a large Job's cost. So the excess stops here.
func startEvents(api *restapi.API, log logr.Logger) (emit func(plan.Event), stop func()) {
	broadcaster := record.NewBroadcaster()
	broadcaster.StartRecordingToSink(
		&corev1client.EventSinkImpl{Interface: corev1client.New(api.Client(plan.Pods.Resource)).Events("")},
	)
	source := corev1.EventSource{Component: engine.FieldManager}
	recorder := broadcaster.NewRecorder(kinds.All.Scheme(), source).WithLogger(log)
	limiters := lru.New(rememberedTopics)
	emit = func(e plan.Event) {
		key := topic{about: e.About.GetUID(), reason: e.Reason}
		limiter, known := limiters.Get(key)
		if !known {
			limiter = flowcontrol.NewTokenBucketPassiveRateLimiter(eventsPerSecond, eventBurst)
			limiters.Add(key, limiter)
		}
		if limiter.(flowcontrol.PassiveRateLimiter).TryAccept() {
			recorder.Event(e.About, e.Type, e.Reason, e.Message)
		}
	}
	return emit, broadcaster.Shutdown
}
