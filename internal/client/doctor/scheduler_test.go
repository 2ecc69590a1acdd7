package doctor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestVolcanosConfigurationIsPutInMustersTerms(t *testing.T) {
	rootAllows := func(words string) string {
		return "[{metadata: {name: root, annotations: {muster.dev/evict: '" + words + "'}}}]"
	}
	const proportion = "tiers: [{plugins: [{name: proportion}]}]"
	const needsNone = "ok: Muster needs no setting for Volcano's "
	for _, c := range []struct {
		configuration, queues string
		// want has the end of each line.
		want []string
	}{
		{configuration: ""},
		{configuration: `actions: "enqueue, allocate,"`, want: []string{needsNone + "allocate, enqueue"}},
		{configuration: "\ufeffactions: preempt\r\n", want: []string{"queue root muster.dev/evict=preempt'"}},
		{configuration: "actions: gangpreempt,reclaim", want: []string{"evict=reclaim,preempt'"}},
		{configuration: "actions: preempt", queues: rootAllows("reclaim"), want: []string{"evict=reclaim,preempt'"}},
		{configuration: "actions: preempt", queues: rootAllows("preempt"), want: []string{"evict=preempt"}},
		{configuration: "actions: shuffle", want: []string{`action "shuffle"; Muster moves no running pod`}},
		{
			configuration: "tiers: [{plugins: [{name: cdp}]}, {plugins: [{name: ours, arguments: {a: 1}}]}]",
			want:          []string{"muster.dev/min-runtime for the same end", `"ours"; Muster has nothing like it`},
		},
		{configuration: proportion, queues: "[{spec: {parent: root}}]", want: []string{needsNone + "proportion"}},
		{
			configuration: proportion,
			queues: `[{metadata: {name: a}, spec: {deserved: {cpu: 1}}},
				{metadata: {name: b}, spec: {parent: a}}]`,
			want: []string{"in these queues: a, b", needsNone + "proportion"},
		},
	} {
		got, err := counterpartsOf(c.configuration, decode[[]*scheduling.Queue](t, c.queues))
		if err != nil || len(got) != len(c.want) {
			t.Errorf("%q: got %v and the error %v, want %q", c.configuration, got, err, c.want)
			continue
		}
		for i, want := range c.want {
			if line := fmt.Sprint(got[i].level, ": ", got[i].text); !strings.HasSuffix(line, want) {
				t.Errorf("%q: %q does not end in %q", c.configuration, line, want)
			}
		}
	}
}

func TestTheConfigurationIsFollowedToItsConfigMap(t *testing.T) {
	const pod = `{containers: [{args: %s, volumeMounts: [{name: tmp, mountPath: /tmp}, {name: conf, %s}]}],
		volumes: [{name: tmp, emptyDir: {}}, {name: conf, configMap: {name: map, items: [{key: key, path: item}]}}]}`
	for _, c := range []struct{ args, mount, wantKey string }{
		{args: "[--scheduler-conf=/etc/v/a.conf]", mount: "mountPath: /etc/v/", wantKey: "a.conf"},
		{args: "[--scheduler-conf, /etc/v/item]", mount: "mountPath: /etc/v", wantKey: "key"},
		{args: "[-c, 'run --scheduler-conf=/a 2>&1']", mount: "mountPath: /a, subPath: b", wantKey: "b"},
		{args: "[--scheduler-conf=/etc/volcano/a.conf]", mount: "mountPath: /etc/v"},
		{args: "[--scheduler-conf=/tmp/a.conf]", mount: "mountPath: /etc/v"},
	} {
		spec := decode[*corev1.PodSpec](t, fmt.Sprintf(pod, c.args, c.mount))
		var got []string
		for _, file := range flagValues(spec, "--scheduler-conf") {
			s, _ := sourceOf(spec, file)
			got = append(got, s.key)
		}
		if diff := cmp.Diff([]string{c.wantKey}, got); diff != "" {
			t.Errorf("%s: %s", c.args, diff)
		}
	}
}
