package volcanojob

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/kinds/volcanojob/plugins"
)

// parse reads a spec in which POD stands for a template.
func parse(t *testing.T, spec string) *volcano.Job {
	const template = `template: {spec: {initContainers: [{name: init}], containers: [{name: head}, {name: worker}]}}`
	var job volcano.Job
	text := `{metadata: {name: j, namespace: ns, uid: u}, spec: {` + strings.ReplaceAll(spec, "POD", template) + `}}`
	if err := yaml.UnmarshalStrict([]byte(text), &job); err != nil {
		t.Fatal(err)
	}
	return WithDefaults(&job)
}

// facts lists what a pod has, each container's under its name.
func facts(pod *corev1.Pod) (list []string) {
	add := func(format string, args ...any) { list = append(list, fmt.Sprintf(format, args...)) }
	add("name %s at %s.%s", pod.Name, pod.Spec.Hostname, pod.Spec.Subdomain)
	for key, value := range pod.Labels {
		add("label %s=%s", key, value)
	}
	for key, value := range pod.Annotations {
		add("annotation %s=%s", key, value)
	}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		add("%s runs %s", c.Name, strings.Join(c.Command, " "))
		for _, v := range c.Env {
			add("%s $%s=%s", c.Name, v.Name, v.Value)
		}
		for _, m := range c.VolumeMounts {
			add("%s mounts %s/%s at %s", c.Name, m.Name, m.SubPath, m.MountPath)
		}
		for _, p := range c.Ports {
			add("%s port %s:%d", c.Name, p.Name, p.ContainerPort)
		}
	}
	slices.Sort(list)
	return list
}

func TestPodsMatchVolcanos(t *testing.T) {
	const tasks = `tasks: [{name: master, replicas: 1, POD}, {name: worker, replicas: 2, POD},
  {name: my-ps, replicas: 1, POD}]`
	for _, c := range []struct {
		spec        string
		task, index int
		// A fact after "!" must not start any of the pod's.
		want []string
	}{
		{
			spec:  `queue: q`,
			task:  1,
			index: 1,
			want: []string{
				"name j-worker-1 at .",
				"label volcano.sh/job-name=j",
				"label volcano.sh/job-namespace=ns",
				"label volcano.sh/task-spec=worker",
				"label volcano.sh/task-index=1",
				"label volcano.sh/queue-name=q",
				"annotation volcano.sh/template-uid=j-worker",
				"annotation volcano.sh/job-version=0",
				"annotation scheduling.k8s.io/group-name=j-u",
				"!head $",
			},
		},
		{
			spec:  `plugins: {env: []}`,
			task:  1,
			index: 1,
			want: []string{
				"init $VC_TASK_INDEX=1",
				"head $VK_TASK_INDEX=1",
			},
		},
		{
			spec: `plugins: {svc: []}`,
			want: []string{
				"name j-master-0 at j-master-0.j",
				"init mounts j-svc/ at /etc/volcano",
				"head $VC_MY_PS_HOSTS=",
				"init $VC_WORKER_NUM=",
			},
		},
		{spec: `plugins: {svc: [--inject-hosts-env=false]}`, want: []string{"!head $"}},
		{
			spec: `plugins: {ssh: [--ssh-key-file-path=/home/me/.ssh]}`,
			want: []string{
				"init mounts j-ssh/.ssh at /home/me/.ssh",
			},
		},
		{
			spec:  `plugins: {pytorch: [--port=29500, --wait-master-enabled=true], hcclrank: []}`,
			task:  1,
			index: 1,
			want: []string{
				"head $MASTER_ADDR=j-master-0.j",
				"head $MASTER_PORT=29500",
				"head $WORLD_SIZE=3",
				"head $RANK=2",
				"head port pytorchjob-port:29500",
				"annotation hccl/rankIndex=2",
				"wait-for-master mounts j-svc/ at /etc/volcano",
				"!init $RANK",
			},
		},
		{spec: `plugins: {pytorch: []}`, task: 2, want: []string{"head $WORLD_SIZE=3", "!head $RANK"}},
		{
			spec: `plugins: {pytorch: [--master=nobody]}`,
			task: 1,
			want: []string{
				"!head $MASTER",
				"!head port",
			},
		},
		{
			spec: `plugins: {tensorflow: [--ps=my-ps]}`,
			task: 2,
			want: []string{
				`head $TF_CONFIG={"cluster":{"ps":["j-my-ps-0.j:2222"],` +
					`"worker":["j-worker-0.j:2222","j-worker-1.j:2222"]},"task":{"type":"ps","index":0}}`,
				"!head port",
			},
		},
		{
			spec: `plugins: {mpi: []}`,
			want: []string{
				"init $MPI_HOST=j-worker-0.j,j-worker-1.j",
				"head port mpijob-port:22",
				"head mounts j-ssh/.ssh at /root/.ssh",
			},
		},
		{spec: `plugins: {mpi: []}`, task: 1, want: []string{"!head $MPI_HOST"}},
		{
			spec: `plugins: {ray: [--head=master]}`,
			want: []string{
				"head port gcs:6379",
				"head port client-server:10001",
				"!worker port",
				"head runs sh -c ray start --head --block --dashboard-host=0.0.0.0 " +
					"--port=6379 --dashboard-port=8265 --ray-client-server-port=10001",
			},
		},
		{
			spec: `plugins: {ray: [--head=master]}`,
			task: 1,
			want: []string{
				"worker runs sh -c ray start --block --address=j-master-0.j:6379",
				"!head runs sh",
			},
		},
		{
			spec: `volumes: [{mountPath: /a, volumeClaimName: c}, {mountPath: /b, volumeClaimName: c}]`,
			want: []string{
				"head mounts job-volume-0/ at /a",
				"!head mounts job-volume-1",
				"!init mounts",
			},
		},
	} {
		job := parse(t, c.spec+", "+tasks)
		p := &pass{job: job, plugins: plugins.Of(job)}
		got := facts(p.newPod(&slot{task: &job.Spec.Tasks[c.task], index: c.index}))
		for _, want := range c.want {
			if !holds(want, got) {
				t.Errorf("with %s, %q does not hold:\n%s", c.spec, want, strings.Join(got, "\n"))
			}
		}
	}
}

func holds(want string, facts []string) bool {
	if unwanted, negated := strings.CutPrefix(want, "!"); negated {
		return !slices.ContainsFunc(facts, func(fact string) bool { return strings.HasPrefix(fact, unwanted) })
	}
	return slices.Contains(facts, want)
}

func TestTheSSHSecretHasAKeyPairAndEveryHost(t *testing.T) {
	_, build := plugins.Of(parse(t, `plugins: {ssh: [--ssh-port=2222]}, tasks: [{name: w, replicas: 2, POD}]`)).Secret()
	secret, err := build()
	if err != nil {
		t.Fatal(err)
	}
	key, err := ssh.ParsePrivateKey(secret.Data["id_rsa"])
	if err != nil || !bytes.Equal(ssh.MarshalAuthorizedKey(key.PublicKey()), secret.Data["authorized_keys"]) {
		t.Errorf("the keys do not match: %v", err)
	}
	const want = "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n" +
		"Host j-w-0\n  HostName j-w-0.j\n  Port 2222\nHost j-w-1\n  HostName j-w-1.j\n  Port 2222\n"
	if got := string(secret.Data["config"]); got != want {
		t.Errorf("the config is:\n%s", got)
	}
}
