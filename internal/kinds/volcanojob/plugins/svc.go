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
)

func svc(job *volcano.Job, flags *flag.FlagSet) plugin {
	publishUnready := flags.Bool("publish-not-ready-addresses", false, "")
	noPolicy := flags.Bool("disable-network-policy", false, "")
	injectVariables := flags.Bool("inject-hosts-env", true, "")
	hosts := corev1.LocalObjectReference{Name: job.Name + "-svc"}
	return plugin{
		apply: func(pod *corev1.Pod, _ *volcano.TaskSpec, _ int) {
			pod.Spec.Hostname = cmp.Or(pod.Spec.Hostname, pod.Name)
			pod.Spec.Subdomain = cmp.Or(pod.Spec.Subdomain, job.Name)
			pod.Spec.Volumes = append(
				pod.Spec.Volumes,
				corev1.Volume{
					Name: hosts.Name,
					VolumeSource: corev1.VolumeSource{
						ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: hosts},
					},
				},
			)
			all(pod).mount(corev1.VolumeMount{Name: hosts.Name, MountPath: "/etc/volcano"})
			for i := 0; *injectVariables && i < len(job.Spec.Tasks); i++ {
				_, list, count := hostKeys(job.Spec.Tasks[i].Name)
				for _, key := range []string{list, count} {
					all(
						pod,
					).add(corev1.EnvVar{Name: key, ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{LocalObjectReference: hosts, Key: key}}})
				}
			}
		},
		objects: func() []Object {
			name := metav1.ObjectMeta{Name: job.Name}
			peers := metav1.LabelSelector{MatchLabels: selector(job)}
			objects := []Object{
				{
					Resource: plan.ConfigMaps.Resource,
					Object:   &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: hosts.Name}, Data: hostFiles(job)},
				},
				{Resource: plan.Services.Resource, Object: &corev1.Service{ObjectMeta: name, Spec: corev1.ServiceSpec{
					ClusterIP: corev1.ClusterIPNone, Selector: selector(job), PublishNotReadyAddresses: *publishUnready,
				}}},
			}
			if *noPolicy {
				return objects
			}
			return append(
				objects,
				Object{
					Resource: plan.NetworkPolicies.Resource,
					Object: &networkingv1.NetworkPolicy{ObjectMeta: name, Spec: networkingv1.NetworkPolicySpec{
						PodSelector: peers,
						PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
						Ingress: []networkingv1.NetworkPolicyIngressRule{
							{From: []networkingv1.NetworkPolicyPeer{{PodSelector: &peers}}},
						},
					}},
				},
			)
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
