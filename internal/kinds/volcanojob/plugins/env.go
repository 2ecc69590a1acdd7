package plugins

import (
	"cmp"
	"flag"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/kinds/podspec"
)

func env(*volcano.Job, *flag.FlagSet) plugin {
	return plugin{apply: func(pod *corev1.Pod, _ *volcano.TaskSpec, index int) {
		podspec.All(pod).Set("VK_TASK_INDEX", index)
		podspec.All(pod).Set("VC_TASK_INDEX", index)
	}}
}

func hcclrank(job *volcano.Job, flags *flag.FlagSet) plugin {
	const key = "hccl/rankIndex"
	master := flags.String("master", "master", "")
	worker := flags.String("worker", "worker", "")
	return plugin{apply: func(pod *corev1.Pod, t *volcano.TaskSpec, index int) {
		var byPosition string
		switch t.Name {
		case *master:
			byPosition = strconv.Itoa(index)
		case *worker:
			byPosition = strconv.Itoa(replicas(task(job, *master)) + index)
		}
		if rank := cmp.Or(pod.Annotations[key], rankVariable(pod), byPosition); rank != "" {
			pod.Annotations[key] = rank
		}
	}}
}

// rankVariable returns the last value that a container gives to RANK, or "".
func rankVariable(pod *corev1.Pod) (rank string) {
	for _, c := range podspec.Ordinary(pod) {
		for _, variable := range c.Env {
			if variable.Name == "RANK" && variable.Value != "" {
				rank = variable.Value
			}
		}
	}
	return rank
}
