package plugins

import (
	"flag"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/podspec"
)

type rayPlugin struct {
	job                                *volcano.Job
	head, headContainer                string
	worker, workerContainer            string
	gcsPort, dashboardPort, clientPort int
}

func ray(job *volcano.Job, flags *flag.FlagSet) plugin {
	r := &rayPlugin{job: job}
	flags.StringVar(&r.head, "head", "head", "")
	flags.StringVar(&r.headContainer, "headContainer", "head", "")
	flags.StringVar(&r.worker, "worker", "worker", "")
	flags.StringVar(&r.workerContainer, "workerContainer", "worker", "")
	flags.IntVar(&r.gcsPort, "port", 6379, "")
	flags.IntVar(&r.dashboardPort, "dashboardPort", 8265, "")
	flags.IntVar(&r.clientPort, "clientPort", 10001, "")
	return plugin{
		implies: []string{"svc"},
		check:   needsTask(job, "head", &r.head),
		apply:   r.apply,
		objects: r.objects,
	}
}

func (r *rayPlugin) headPorts() []corev1.ContainerPort {
	return []corev1.ContainerPort{
		port("gcs", r.gcsPort),
		port("dashboard", r.dashboardPort),
		port("client-server", r.clientPort),
	}
}

func (r *rayPlugin) apply(pod *corev1.Pod, t *volcano.TaskSpec, _ int) {
	switch t.Name {
	case r.head:
		head := podspec.Ordinary(pod).Named(r.headContainer)
		for _, headPort := range r.headPorts() {
			head.DeclarePort(headPort)
		}
		const format = "--head --block --dashboard-host=0.0.0.0 " +
			"--port=%d --dashboard-port=%d --ray-client-server-port=%d"
		startRay(head, fmt.Sprintf(format, r.gcsPort, r.dashboardPort, r.clientPort))
	case r.worker:
		worker := podspec.Ordinary(pod).Named(r.workerContainer)
		host := address(r.job, task(r.job, r.head), 0)
		startRay(worker, fmt.Sprintf("--block --address=%s:%d", host, r.gcsPort))
	}
}

func startRay(containers podspec.Containers, args string) {
	for _, c := range containers {
		c.Command = []string{"sh", "-c", "ray start " + args}
	}
}

func (r *rayPlugin) objects() []Object {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: r.job.Name + "-head-svc"},
		Spec:       corev1.ServiceSpec{Selector: selector(r.job)},
	}
	service.Spec.Selector[volcano.TaskSpecKey] = r.head
	for _, headPort := range r.headPorts() {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{
			Name: headPort.Name,
			Port: headPort.ContainerPort,
			// The target is a number, since a port that the template already declares keeps the template's name.
			TargetPort: intstr.FromInt32(headPort.ContainerPort),
		})
	}
	return []Object{{Resource: plan.Services.Resource, Object: service}}
}
