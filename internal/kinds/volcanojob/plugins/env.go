package plugins

import (
	"flag"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
)

func env(*volcano.Job, *flag.FlagSet) plugin {
	return plugin{apply: func(pod *corev1.Pod, _ *volcano.TaskSpec, index int) {
		all(pod).set("VK_TASK_INDEX", index)
		all(pod).set("VC_TASK_INDEX", index)
	}}
}

func hcclrank(job *volcano.Job, flags *flag.FlagSet) plugin {
	const key = "hccl/rankIndex"
	master := flags.String("master", "master", "")
	worker := flags.String("worker", "worker", "")
	return plugin{apply: func(pod *corev1.Pod, t *volcano.TaskSpec, index int) {
		rank := map[string]string{*worker: strconv.Itoa(replicas(task(job, *master)) + index), *master: strconv.Itoa(index)}[t.Name]
		for _, c := range ordinary(pod) {
			for _, variable := range c.Env {
				if variable.Name == "RANK" && variable.Value != "" {
					rank = variable.Value
				}
			}
		}
		if pod.Annotations[key] == "" && rank != "" {
			pod.Annotations[key] = rank
		}
	}}
}
