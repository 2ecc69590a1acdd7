//go:build slow

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"muster.dev/muster/internal/local/node"
)

// feature is one form of an entry in testdata/agreement/features.txt or devices.txt, which describe the fields.
type feature struct {
	Pod     json.RawMessage   `json:"pod"`
	Taint   string            `json:"taint"`
	Objects []json.RawMessage `json:"objects"`
	Since   uint              `json:"since"`
	Trio    fate              `json:"trio"`
	deviceFields

	name   string
	blocks bool
}

var alternatives = regexp.MustCompile(`<([^|\n]*)\|([^>\n]*)>`)

func readFeature(t *testing.T, file txtar.File, blocks bool) feature {
	choice := "${1}"
	if blocks {
		choice = "${2}"
	}
	f := decode[feature](t, alternatives.ReplaceAllString(string(file.Data), choice))
	f.name = file.Name
	f.blocks = blocks
	f.addDevices(t)
	return *f
}

// features returns the entries of a file that the server's release has.
func (a *agreement) features(name string) []txtar.File {
	release := version.MustParseGeneric(must(a.client.Discovery().ServerVersion())(a.t).GitVersion)
	a.t.Logf("Kubernetes %s", release)
	isTooNew := func(file txtar.File) bool { return readFeature(a.t, file, false).Since > release.Minor() }
	return slices.DeleteFunc(must(txtar.ParseFile("testdata/agreement/"+name))(a.t).Files, isTooNew)
}

// agreementCase is a pod and its surroundings.
type agreementCase struct {
	milliCPU int
	features []feature
}

func (c agreementCase) String() string {
	text := fmt.Sprintf("%dm CPU", c.milliCPU)
	for _, f := range c.features {
		text += fmt.Sprintf(", %s (blocks: %t)", f.name, f.blocks)
	}
	return text
}

// agreementCases has each form of each feature alone, so that a failure has a small case, and then random mixes.
func agreementCases(t *testing.T, files []txtar.File, firstSeed, mixes uint64) (cases []agreementCase) {
	for _, file := range files {
		for _, blocks := range []bool{false, true} {
			cases = append(cases, agreementCase{milliCPU: 1000, features: []feature{readFeature(t, file, blocks)}})
		}
	}
	for seed := range mixes {
		random := rand.New(rand.NewPCG(firstSeed+seed, 0))
		mix := agreementCase{milliCPU: 250 * (1 + random.IntN(8))}
		for _, i := range random.Perm(len(files))[:2+random.IntN(4)] {
			mix.features = append(mix.features, readFeature(t, files[i], random.IntN(10) == 0))
		}
		cases = append(cases, mix)
	}
	return cases
}

// template returns the pod for a site, which is a namespace with two nodes of its own.
func (c agreementCase) template(t *testing.T, site string) corev1.PodTemplateSpec {
	const base = `{metadata: {labels: {role: subject}}, spec: {restartPolicy: Never, nodeSelector: {site: %s},
		containers: [{name: main, image: none, resources: {requests: {cpu: %dm}}}]}}`
	template := decode[corev1.PodTemplateSpec](t, fmt.Sprintf(base, site, c.milliCPU))
	merged := must(json.Marshal(template))(t)
	for _, f := range c.features {
		if f.Pod != nil {
			merged = must(strategicpatch.StrategicMergePatch(merged, f.Pod, template))(t)
		}
	}
	return *decode[corev1.PodTemplateSpec](t, string(merged))
}

// build creates a site, and returns its nodes, which no kubelet serves yet.
func (c agreementCase) build(t *testing.T, server apiServer, api client.Client, site string) []node.Shape {
	check(t, server.createNamespace(t.Context(), site))
	shapes := []node.Shape{c.addNode(t, api, site, "a"), c.addNode(t, api, site, "b")}
	var objects []*unstructured.Unstructured
	for _, f := range c.features {
		for _, manifest := range f.Objects {
			objects = append(objects, expand(t, string(manifest), shapes)...)
		}
	}
	// Pods go first, so that no quota or default meant for the pod under test applies to them.
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int { return podsFirst(a) - podsFirst(b) })
	for _, obj := range objects {
		status := obj.Object["status"]
		obj.SetNamespace(site)
		check(t, api.Create(t.Context(), obj))
		if status != nil {
			obj.Object["status"] = status
			check(t, api.Status().Update(t.Context(), obj))
		}
	}
	return shapes
}

func podsFirst(obj *unstructured.Unstructured) int {
	if obj.GetKind() == "Pod" {
		return 0
	}
	return 1
}

func (c agreementCase) addNode(t *testing.T, api client.Client, site, zone string) node.Shape {
	name := site + "-" + zone
	resources := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("4"),
		"nvidia.com/gpu":   resource.MustParse("2"),
		"example.com/fpga": resource.MustParse("2"),
	}
	shape := node.Shapes(1, 1, resources, map[string]string{"site": site, "zone": zone, corev1.LabelHostname: name})[0]
	shape.Name = name
	obj := &corev1.Node{}
	obj.Name = name
	obj.Labels = shape.Labels
	for _, f := range c.features {
		if f.Taint != "" {
			obj.Spec.Taints = append(obj.Spec.Taints, corev1.Taint{Key: f.Taint, Effect: corev1.TaintEffectNoSchedule})
		}
	}
	check(t, api.Create(t.Context(), obj))
	return shape
}

func expand(t *testing.T, manifest string, nodes []node.Shape) (objects []*unstructured.Unstructured) {
	manifest = strings.NewReplacer("$FIRST", nodes[0].Name, "$SITE", nodes[0].Labels["site"]).Replace(manifest)
	if !strings.Contains(manifest, "$NODE") {
		nodes = nodes[:1]
	}
	for _, n := range nodes {
		objects = append(objects, decode[unstructured.Unstructured](t, strings.ReplaceAll(manifest, "$NODE", n.Name)))
	}
	return objects
}
