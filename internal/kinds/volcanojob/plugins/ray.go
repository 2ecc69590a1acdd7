package plugins

import (
	"flag"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
)

func ray(job *volcano.Job, flags *flag.FlagSet) plugin {
	head := flags.String("head", "head", "")
	headContainer := flags.String("headContainer", "head", "")
	worker := flags.String("worker", "worker", "")
	workerContainer := flags.String("workerContainer", "worker", "")
	gcs := flags.Int("port", 6379, "")
	dashboard := flags.Int("dashboardPort", 8265, "")
	client := flags.Int("clientPort", 10001, "")
	ports := []struct {
		name   string
		number *int
	}{{name: "gcs", number: gcs}, {name: "dashboard", number: dashboard}, {name: "client-server", number: client}}
	run := func(list containers, format string, args ...any) {
		for _, c := range list {
			c.Command = []string{"sh", "-c", fmt.Sprintf(format, args...)}
		}
	}
	return plugin{
		implies: []string{"svc"},
		check:   needsTask(job, "head", head),
		ports: func(pod *corev1.Pod, t *volcano.TaskSpec) {
			for i := 0; t.Name == *head && i < len(ports); i++ {
				ordinary(pod).named(*headContainer).declare(ports[i].name, *ports[i].number)
			}
		},
		apply: func(pod *corev1.Pod, t *volcano.TaskSpec, _ int) {
			switch t.Name {
			case *head:
				run(
					ordinary(pod).named(*headContainer),
					"ray start --head --block --dashboard-host=0.0.0.0 --port=%d --dashboard-port=%d --ray-client-server-port=%d",
					*gcs,
					*dashboard,
					*client,
				)
			case *worker:
				run(
					ordinary(pod).named(*workerContainer),
					"ray start --block --address=%s:%d",
					address(job, task(job, *head), 0),
					*gcs,
				)
			}
		},
		objects: func() []Object {
			service := &corev1.Service{
				ObjectMeta: metav1.ObjectMeta{Name: job.Name + "-head-svc"},
				Spec:       corev1.ServiceSpec{Selector: selector(job)},
			}
			service.Spec.Selector[volcano.TaskSpecKey] = *head
			for _, port := range ports {
				// By number, since a port that the template already declares keeps the template's name.
				service.Spec.Ports = append(
					service.Spec.Ports,
					corev1.ServicePort{
						Name:       port.name,
						Port:       int32(*port.number),
						TargetPort: intstr.FromInt(*port.number),
					},
				)
			}
			return []Object{{Resource: plan.Services.Resource, Object: service}}
		},
	}
}
