package script

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// settings reads the words "name=value" of a line from a position on.
func (l Line) settings(from int, known ...string) (map[string]string, error) {
	values := map[string]string{}
	for _, word := range l.Words[min(from, len(l.Words)):] {
		name, value, _ := strings.Cut(word, "=")
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%w: %q sets none of %s", ErrBadLine, word, strings.Join(known, ", "))
		}
		values[name] = value
	}
	return values, nil
}

// createQueue is "queue name [NAME=VALUE…] [{spec}]", for the annotations muster.dev/NAME.
func (s *Stage) createQueue(ctx context.Context, line Line) error {
	values, err := line.settings(1, "evict", "min-runtime", "namespaces", "autoscale", "autoscale-deadline")
	if err != nil {
		return err
	}
	annotations := map[string]string{}
	for name, value := range values {
		annotations["muster.dev/"+name] = value
	}
	encoded, err := json.Marshal(annotations)
	if err != nil {
		return err
	}
	fields := fmt.Sprintf("{metadata: {annotations: %s}, spec: %s}", encoded, cmp.Or(line.Body, "{}"))
	return s.createFrom(ctx, plan.Queues.Resource, line.Word(0), fields)
}

// createWork is "work name QUEUE PODS [min=N] [cpu=N] [memory=N] [class=NAME] [near=HOW] [devices=TEMPLATE]
// [shares=CLAIM] [gpu=N] [{fields}]": a Volcano Job with the one task w.
func (s *Stage) createWork(ctx context.Context, line Line) error {
	const fields = "{spec: {queue: %q, minAvailable: %s, priorityClassName: %q, tasks: [{name: w, replicas: %s, " +
		"template: {metadata: {annotations: %s}, spec: {resourceClaims: %s, " +
		"containers: [{name: main, image: none, resources: {requests: {%s}}}]}}}]}}"
	values, err := line.settings(3, "min", "cpu", "memory", "class", "near", "devices", "shares", "gpu")
	if err != nil {
		return err
	}
	pods := line.Word(2)
	minimum := cmp.Or(values["min"], pods)
	requests := "cpu: " + cmp.Or(values["cpu"], "1")
	if memory := values["memory"]; memory != "" {
		requests += ", memory: " + memory
	}
	if gpus := values["gpu"]; gpus != "" {
		requests += ", " + GPUResource + ": " + gpus
	}
	near := Near(values["near"])
	claims := DeviceClaims(values["devices"], values["shares"])
	base, err := toJSON(fmt.Sprintf(fields, line.Word(1), minimum, values["class"], pods, near, claims, requests))
	if err != nil {
		return err
	}
	more, err := toJSON(cmp.Or(line.Body, "{}"))
	if err != nil {
		return err
	}
	merged, err := jsonpatch.MergePatch(base, more)
	if err != nil {
		return err
	}
	return s.createFrom(ctx, plan.VolcanoJobs.Resource, line.Word(0), string(merged))
}

// describeClaim lists the jobs that a gang's claim names, and is "none" for a claim that names no victim.
func (f Facts) describeClaim(claim *v1alpha1.Claim) {
	if claim == nil {
		return
	}
	jobs := map[string]bool{}
	for _, victim := range claim.Victims {
		jobs[victim.Job] = true
	}
	f["claim"] = cmp.Or(sortedKeys(jobs), "none")
}

// describeRoom tells where a job's pods are, and how many of them are stopping.
func (f Facts) describeRoom(made []*corev1.Pod) {
	nodes := map[string]bool{}
	stopping := 0
	for _, pod := range made {
		switch {
		case pod == nil || pod.Spec.NodeName == "" || Ended(pod):
			continue
		case Active(pod):
			nodes[pod.Spec.NodeName] = true
		default:
			stopping++
		}
	}
	f["nodes"] = sortedKeys(nodes)
	f.set("stopping", stopping)
}
