package fit

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/test/view"
)

const (
	delayed = `storageclasses {metadata: {name: c}, provisioner: disks, volumeBindingMode: WaitForFirstConsumer}`
	static  = `storageclasses {metadata: {name: c}, provisioner: kubernetes.io/no-provisioner,
		volumeBindingMode: WaitForFirstConsumer}`
	immediate = `storageclasses {metadata: {name: c}, provisioner: disks, volumeBindingMode: Immediate}`

	ownVolume    = `{name: v, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: c}}}}`
	sharedVolume = `{name: v, persistentVolumeClaim: {claimName: data}}`
)

func attaching(node string) string {
	return `csinodes {metadata: {name: "` + node + `"}, spec: {drivers: [{name: disks, allocatable: {count: 1}}]}}`
}

func available(name string) string {
	return `persistentvolumes {metadata: {name: ` + name + `}, spec: {storageClassName: c}, status: {phase: Available}}`
}

func claim(mode, more string) string {
	return `persistentvolumeclaims {metadata: {namespace: test, name: data, annotations: {` +
		`pv.kubernetes.io/bind-completed: "yes"}}, ` +
		`spec: {storageClassName: c, accessModes: [` + mode + `], ` + more + `}}`
}

func catalogOf(t *testing.T, lines []string) plan.View {
	objects := view.Objects{}
	for _, line := range lines {
		plural, text, _ := strings.Cut(strings.ReplaceAll(line, "\t", " "), " ")
		i := slices.IndexFunc(storageResources, func(r *plan.Resource) bool { return r.Plural == plural })
		obj := storageResources[i].New()
		if err := yaml.UnmarshalStrict([]byte(text), obj); err != nil {
			t.Fatal(err)
		}
		objects[storageResources[i]] = append(objects[storageResources[i]], obj)
	}
	return view.Of(t, Watches(nil), objects)
}

// Two nodes have room for two pods each.
func TestHowManyPodsTheirVolumesAllow(t *testing.T) {
	onNodeOne := `persistentvolumes {metadata: {name: pv}, status: {phase: Bound}, spec: {nodeAffinity: {required:
		{nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: ["1"]}]}]}}}}`
	for name, c := range map[string]struct {
		catalog []string
		volume  string
		most    int
	}{
		"a missing claim": {volume: sharedVolume, most: 0},
		"an unbound immediate claim": {
			catalog: []string{immediate, claim("ReadWriteMany", "")},
			volume:  sharedVolume,
			most:    0,
		},
		"a delayed claim for one node": {
			catalog: []string{delayed, claim("ReadWriteOnce", "")},
			volume:  sharedVolume,
			most:    2,
		},
		"a delayed claim for many nodes": {
			catalog: []string{delayed, claim("ReadWriteMany", "")},
			volume:  sharedVolume,
			most:    4,
		},
		"a claim for one pod": {
			catalog: []string{delayed, claim("ReadWriteOncePod", "")},
			volume:  sharedVolume,
			most:    1,
		},
		"a volume on one node": {
			catalog: []string{onNodeOne, claim("ReadWriteMany", "volumeName: pv")},
			volume:  sharedVolume,
			most:    2,
		},
		"ephemeral volumes": {
			catalog: []string{immediate},
			volume:  ownVolume,
			most:    4,
		},
		"one attachment on each node": {
			catalog: []string{delayed, attaching("0"), attaching("1")},
			volume:  ownVolume,
			most:    2,
		},
		"immediate volumes attach too": {
			catalog: []string{immediate, attaching("0")},
			volume:  ownVolume,
			most:    3,
		},
		"three volumes that are made now": {
			catalog: []string{static, available("a"), available("b"), available("c")},
			volume:  ownVolume,
			most:    3,
		},
	} {
		t.Run(name, func(t *testing.T) {
			pod := newPod(Amounts{"cpu": 1000})
			if err := yaml.UnmarshalStrict([]byte("["+c.volume+"]"), &pod.Spec.Volumes); err != nil {
				t.Fatal(err)
			}
			nodes := prepared([]*corev1.Node{newNode(0, Amounts{"cpu": 2000}), newNode(1, Amounts{"cpu": 2000})})
			cluster := New(catalogOf(t, c.catalog), nodes)
			if _, fits := cluster.Place([]Demand{{Shape: ShapeOf(pod), Count: c.most + 1}}, Limits{}); fits {
				t.Errorf("%d pods fit", c.most+1)
			}
			if c.most == 0 {
				return
			}
			placement, fits := cluster.Place([]Demand{{Shape: ShapeOf(pod), Count: c.most}}, Limits{})
			if !fits {
				t.Fatalf("%d pods do not fit", c.most)
			}
			next := New(catalogOf(t, c.catalog), nodes)
			for _, o := range placement[0] {
				next.Add(o.Shape, o.NodeName())
			}
			if _, fits := next.Place([]Demand{{Shape: ShapeOf(pod), Count: 1}}, Limits{}); fits {
				t.Error("a later decision gives away what the seats need")
			}
		})
	}
}
