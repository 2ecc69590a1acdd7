package plugins

import (
	"encoding/json"
	"flag"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/kinds/podspec"
)

type tfConfig struct {
	Cluster struct {
		PS        []string `json:"ps,omitempty"`
		Worker    []string `json:"worker,omitempty"`
		Chief     []string `json:"chief,omitempty"`
		Evaluator []string `json:"evaluator,omitempty"`
	} `json:"cluster"`
	Task struct {
		Type  string `json:"type"`
		Index int    `json:"index"`
	} `json:"task"`
}

var tfRoles = []string{"ps", "worker", "chief", "evaluator"}

type tensorflowPlugin struct {
	job  *volcano.Job
	port int
	// tasks has the name of the task that plays each role.
	tasks map[string]*string
}

func tensorflow(job *volcano.Job, flags *flag.FlagSet) plugin {
	p := &tensorflowPlugin{job: job, tasks: map[string]*string{}}
	flags.IntVar(&p.port, "port", 2222, "")
	for _, role := range tfRoles {
		p.tasks[role] = flags.String(role, role, "")
	}
	return plugin{implies: []string{"svc"}, apply: p.apply}
}

func (p *tensorflowPlugin) apply(pod *corev1.Pod, t *volcano.TaskSpec, index int) {
	if len(p.job.Spec.Tasks) == 1 && t.Replicas == 1 {
		return
	}
	var config tfConfig
	config.Cluster.PS = p.peers("ps")
	config.Cluster.Worker = p.peers("worker")
	config.Cluster.Chief = p.peers("chief")
	config.Cluster.Evaluator = p.peers("evaluator")
	config.Task.Type = t.Name
	config.Task.Index = index
	for _, role := range tfRoles {
		if *p.tasks[role] == t.Name {
			config.Task.Type = role
		}
	}
	// Strings and numbers always encode.
	text, _ := json.Marshal(config)
	podspec.Ordinary(pod).Set("TF_CONFIG", string(text))
}

func (p *tensorflowPlugin) peers(role string) (list []string) {
	members := task(p.job, *p.tasks[role])
	for index := range replicas(members) {
		list = append(list, fmt.Sprint(address(p.job, members, index), ":", p.port))
	}
	return list
}
