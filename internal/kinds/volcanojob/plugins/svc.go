package plugins

import (
	"cmp"
	"flag"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/podspec"
)

type svcPlugin struct {
	job                                       *volcano.Job
	publishUnready, noPolicy, injectVariables bool
}

func svc(job *volcano.Job, flags *flag.FlagSet) plugin {
	s := &svcPlugin{job: job}
	flags.BoolVar(&s.publishUnready, "publish-not-ready-addresses", false, "")
	flags.BoolVar(&s.noPolicy, "disable-network-policy", false, "")
	flags.BoolVar(&s.injectVariables, "inject-hosts-env", true, "")
	return plugin{apply: s.apply, objects: s.objects}
}

func (s *svcPlugin) configMapName() string { return s.job.Name + "-svc" }

func (s *svcPlugin) apply(pod *corev1.Pod, _ *volcano.TaskSpec, _ int) {
	pod.Spec.Hostname = cmp.Or(pod.Spec.Hostname, pod.Name)
	pod.Spec.Subdomain = cmp.Or(pod.Spec.Subdomain, s.job.Name)
	hosts := corev1.LocalObjectReference{Name: s.configMapName()}
	source := corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: hosts}}
	volume := podspec.AddVolume(pod, hosts.Name, source)
	containers := podspec.All(pod)
	containers.Mount(corev1.VolumeMount{Name: volume, MountPath: "/etc/volcano"})
	if !s.injectVariables {
		return
	}
	for _, t := range s.job.Spec.Tasks {
		_, list, count := hostKeys(t.Name)
		for _, key := range []string{list, count} {
			entry := &corev1.ConfigMapKeySelector{LocalObjectReference: hosts, Key: key}
			containers.AddVariable(corev1.EnvVar{Name: key, ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: entry}})
		}
	}
}

func (s *svcPlugin) objects() []Object {
	hosts := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: s.configMapName()}, Data: hostFiles(s.job)}
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: s.job.Name},
		Spec: corev1.ServiceSpec{
			ClusterIP:                corev1.ClusterIPNone,
			Selector:                 selector(s.job),
			PublishNotReadyAddresses: s.publishUnready,
		},
	}
	objects := []Object{
		{Resource: plan.ConfigMaps.Resource, Object: hosts},
		{Resource: plan.Services.Resource, Object: service},
	}
	if s.noPolicy {
		return objects
	}
	return append(objects, Object{Resource: plan.NetworkPolicies.Resource, Object: networkPolicy(s.job)})
}

// networkPolicy lets only the job's own pods reach them.
func networkPolicy(job *volcano.Job) *networkingv1.NetworkPolicy {
	pods := metav1.LabelSelector{MatchLabels: selector(job)}
	peers := []networkingv1.NetworkPolicyPeer{{PodSelector: &pods}}
	return &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: job.Name},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: pods,
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
			Ingress:     []networkingv1.NetworkPolicyIngressRule{{From: peers}},
		},
	}
}

func selector(job *volcano.Job) map[string]string {
	return map[string]string{volcano.JobNameKey: job.Name, volcano.JobNamespaceKey: job.Namespace}
}

func hostKeys(task string) (file, list, count string) {
	name := strings.ReplaceAll(task, "-", "_")
	return name + ".host", "VC_" + strings.ToUpper(name) + "_HOSTS", "VC_" + strings.ToUpper(name) + "_NUM"
}

func hostFiles(job *volcano.Job) map[string]string {
	files := map[string]string{}
	for i := range job.Spec.Tasks {
		hosts := addresses(job, &job.Spec.Tasks[i])
		file, list, count := hostKeys(job.Spec.Tasks[i].Name)
		files[file] = strings.Join(hosts, "\n")
		files[list] = strings.Join(hosts, ",")
		files[count] = strconv.Itoa(len(hosts))
	}
	return files
}
