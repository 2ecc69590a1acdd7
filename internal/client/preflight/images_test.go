package preflight

import (
	"context"
	"strings"
	"testing"

	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/local/profile"
)

func TestTheImageOfAContainerThatAPluginAddsIsChecked(t *testing.T) {
	const job = `
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: train}
spec:
  plugins: {pytorch: [--wait-master-enabled=true, --wait-master-image=absent]}
  tasks:
    - {name: master, replicas: 1, template: {spec: {containers: [{name: main, image: present}]}}}
    - {name: worker, replicas: 1, template: {spec: {containers: [{name: main, image: present}]}}}
`
	objects, obstacles, err := manifest.Read([]string{"-"}, false, strings.NewReader(job))
	if err != nil || len(obstacles) > 0 {
		t.Fatal(obstacles, err)
	}
	pull := func(_ context.Context, request profile.ImageRequest) (profile.Image, error) {
		if request.Name != "present" {
			return profile.Image{}, profile.ImageError{Problem: "cannot pull " + request.Name}
		}
		return profile.Image{Cmd: []string{"train"}}, nil
	}
	c := &check{
		Target:  Target{Options: profile.Options{Images: true}, Pull: pull},
		items:   submit.Prepare(objects, "default", true),
		refused: map[manifest.Obstacle]bool{},
	}
	if err := c.checkImages(t.Context()); err != nil {
		t.Fatal(err)
	}
	const want = "spec.tasks[1].template.spec.initContainers[0].image: cannot pull absent"
	if len(c.Obstacles) != 1 || !strings.Contains(c.Obstacles[0].String(), want) {
		t.Errorf("got %v, want one obstacle with %q", c.Obstacles, want)
	}
}
