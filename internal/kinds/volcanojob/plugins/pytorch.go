package plugins

import (
	"flag"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/kinds/podspec"
)

// waitScript takes the host, the port and the seconds to wait.
const waitScript = `end=$(($(date +%s) + $3))
until nc -z -w 2 "$1" "$2"; do
  if [ "$(date +%s)" -ge "$end" ]; then echo "$1:$2 did not answer within $3 seconds" >&2; exit 1; fi
  sleep 2
done`

const waitContainer = "wait-for-master"

type pytorchPlugin struct {
	job            *volcano.Job
	master, worker string
	port           int
	wait           bool
	waitSeconds    int
	waitImage      string
}

func pytorch(job *volcano.Job, flags *flag.FlagSet) plugin {
	p := &pytorchPlugin{job: job}
	flags.StringVar(&p.master, "master", "master", "")
	flags.StringVar(&p.worker, "worker", "worker", "")
	flags.IntVar(&p.port, "port", 23456, "")
	flags.BoolVar(&p.wait, "wait-master-enabled", false, "")
	flags.IntVar(&p.waitSeconds, "wait-master-timeout", 300, "")
	flags.StringVar(&p.waitImage, "wait-master-image", "busybox:1.36.1", "")
	return plugin{implies: []string{"svc"}, apply: p.apply}
}

func (p *pytorchPlugin) apply(pod *corev1.Pod, t *volcano.TaskSpec, index int) {
	master := task(p.job, p.master)
	if master == nil {
		return
	}
	host := address(p.job, master, 0)
	containers := podspec.Ordinary(pod)
	containers.DeclarePort(port("pytorchjob-port", p.port))
	containers.Set("MASTER_ADDR", host)
	containers.Set("MASTER_PORT", p.port)
	containers.Set("WORLD_SIZE", replicas(master)+replicas(task(p.job, p.worker)))
	switch t.Name {
	case p.master:
		containers.Set("RANK", 0)
	case p.worker:
		containers.Set("RANK", index+1)
		p.awaitMaster(pod, host)
	}
}

// awaitMaster adds an init container that waits for the master, unless the template brings its own.
func (p *pytorchPlugin) awaitMaster(pod *corev1.Pod, host string) {
	if !p.wait || len(podspec.All(pod).Named(waitContainer)) > 0 {
		return
	}
	command := []string{"sh", "-c", waitScript, waitContainer, host, strconv.Itoa(p.port), strconv.Itoa(p.waitSeconds)}
	waiter := corev1.Container{Name: waitContainer, Image: p.waitImage, Command: command}
	pod.Spec.InitContainers = append(pod.Spec.InitContainers, waiter)
}
