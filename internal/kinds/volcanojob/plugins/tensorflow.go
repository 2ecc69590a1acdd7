package plugins

import (
	"encoding/json"
	"flag"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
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

func tensorflow(job *volcano.Job, flags *flag.FlagSet) plugin {
	roles := []string{"ps", "worker", "chief", "evaluator"}
	port := flags.Int("port", 2222, "")
	tasks := make([]*string, len(roles))
	for i, role := range roles {
		tasks[i] = flags.String(role, role, "")
	}
	return plugin{implies: []string{"svc"}, apply: func(pod *corev1.Pod, t *volcano.TaskSpec, index int) {
		if len(job.Spec.Tasks) == 1 && t.Replicas == 1 {
			return
		}
		var config tfConfig
		config.Task.Type = t.Name
		config.Task.Index = index
		for i, peers := range []*[]string{&config.Cluster.PS, &config.Cluster.Worker, &config.Cluster.Chief, &config.Cluster.Evaluator} {
			members := task(job, *tasks[i])
			for n := range replicas(members) {
				*peers = append(*peers, fmt.Sprint(address(job, members, n), ":", *port))
			}
			if *tasks[i] == t.Name {
				config.Task.Type = roles[i]
			}
		}
		// Strings and numbers always encode.
		text, _ := json.Marshal(config)
		ordinary(pod).set("TF_CONFIG", string(text))
	}}
}
