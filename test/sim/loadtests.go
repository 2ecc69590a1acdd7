package sim

import (
	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/test/script"
)

func (e *explorer) loadTestLine(name string) string {
	spec := &draft{explorer: e}
	spec.add("timeoutSeconds: %d, ttlSeconds: %d", pick(e, 20, 600, 86400, 86400), pick(e, 30, 864000))
	spec.maybe(0.3, "clients: [{language: go, run: [], pool: %s}]", pick(e, "p", "p", "p", "nowhere"))
	spec.maybe(0.05, `scenariosJSON: "[]"`)
	return "loadtest " + name + " " + spec.String()
}

// setDefaults is "defaults {fields}", which the next controller to start reads.
func (w *World) setDefaults(line script.Line) (err error) {
	w.defaults, err = kinds.All.ParseDefaults([]byte(line.Body))
	return err
}

// deadlineChores have kubelets end the pods whose deadline has passed.
func (w *World) deadlineChores(pods []*corev1.Pod) (chores []chore) {
	for _, pod := range pods {
		if pod.Spec.ActiveDeadlineSeconds != nil && pod.Spec.NodeName != "" && script.Active(pod) &&
			!w.held["kubelet"] {
			line := script.Parse("fail Pod/" + pod.Name + " 143")
			chores = append(chores, func(engine.API) error { return w.stage.Do(w.ctx, line) })
		}
	}
	return chores
}
