// Package plugins gives a Volcano Job's pods the variables, files and names that its plugins promise.
package plugins

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
)

// plugin is what one plugin does. Any field may be nil.
type plugin struct {
	// implies are the plugins that this one switches on.
	implies []string
	check   func() error
	apply   func(pod *corev1.Pod, t *volcano.TaskSpec, index int)
	objects func() []Object
	secret  func() (*corev1.Secret, error)
}

// Object is something that a plugin needs beside the pods. It has a name and no other metadata.
type Object struct {
	Resource *plan.Resource
	plan.Object
}

// A constructor declares the plugin's arguments, which are parsed before any of its functions is called.
type constructor func(job *volcano.Job, flags *flag.FlagSet) plugin

// known lists the plugins in the order in which they apply, which matters because hcclrank reads what pytorch sets.
var known = []struct {
	name string
	make constructor
}{
	{name: "pytorch", make: pytorch},
	{name: "tensorflow", make: tensorflow},
	{name: "mpi", make: mpi},
	{name: "ray", make: ray},
	{name: "env", make: env},
	{name: "svc", make: svc},
	{name: "ssh", make: ssh},
	{name: "hcclrank", make: hcclrank},
}

// Set is the plugins of one job.
type Set struct {
	Errors, Warnings field.ErrorList

	job     *volcano.Job
	names   []string
	plugins []plugin
}

// Of reads the plugins of a job that has its defaults.
func Of(job *volcano.Job) *Set {
	s := &Set{job: job}
	path := field.NewPath("spec", "plugins")
	wanted := map[string][]string{}
	maps.Copy(wanted, job.Spec.Plugins)
	var names []string
	for _, k := range known {
		names = append(names, k.name)
		args, on := wanted[k.name]
		if !on {
			continue
		}
		added := s.add(path.Key(k.name), k.make, args)
		s.names = append(s.names, k.name)
		for _, implied := range added.implies {
			wanted[implied] = job.Spec.Plugins[implied]
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if !slices.Contains(names, name) {
			s.Errors = append(s.Errors, field.NotSupported(path, name, names))
		}
	}
	return s
}

func (s *Set) add(path *field.Path, build constructor, args []string) plugin {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	p := build(s.job, flags)
	err := flags.Parse(args)
	if err == nil && flags.NArg() > 0 {
		err = fmt.Errorf("%q is not a flag", flags.Arg(0))
	}
	if err != nil {
		detail := err.Error() + "; that argument and those after it are ignored"
		s.Warnings = append(s.Warnings, field.Invalid(path, args, detail))
	}
	if p.check != nil {
		if err := p.check(); err != nil {
			s.Errors = append(s.Errors, field.Invalid(path, field.OmitValueType{}, err.Error()))
		}
	}
	s.plugins = append(s.plugins, p)
	return p
}

// Names returns the plugins that are on.
func (s *Set) Names() []string { return s.names }

func port(name string, number int) corev1.ContainerPort {
	return corev1.ContainerPort{Name: name, ContainerPort: int32(number)}
}

// Apply adds the plugins' variables, ports, volumes and containers to a pod.
func (s *Set) Apply(pod *corev1.Pod, t *volcano.TaskSpec, index int) {
	for _, p := range s.plugins {
		if p.apply != nil {
			p.apply(pod, t, index)
		}
	}
}

// Objects returns all that the plugins need, but for a Secret.
func (s *Set) Objects() (objects []Object) {
	for _, p := range s.plugins {
		if p.objects != nil {
			objects = append(objects, p.objects()...)
		}
	}
	return objects
}

// Secret returns the name of the Secret that the plugins need and a function that builds it, or nil for none.
func (s *Set) Secret() (name string, build func() (*corev1.Secret, error)) {
	if i := slices.IndexFunc(s.plugins, func(p plugin) bool { return p.secret != nil }); i >= 0 {
		return secretName(s.job), s.plugins[i].secret
	}
	return "", nil
}

// PodName returns the name of a replica, which is the same for every attempt.
func PodName(job *volcano.Job, t *volcano.TaskSpec, index int) string {
	return fmt.Sprintf("%s-%s-%d", job.Name, t.Name, index)
}

func hostname(job *volcano.Job, t *volcano.TaskSpec, index int) string {
	return cmp.Or(t.Template.Spec.Hostname, PodName(job, t, index))
}

func address(job *volcano.Job, t *volcano.TaskSpec, index int) string {
	return hostname(job, t, index) + "." + cmp.Or(t.Template.Spec.Subdomain, job.Name)
}

// addresses returns the DNS names of a task's pods. A task with a fixed hostname has one, and a nil task none.
func addresses(job *volcano.Job, t *volcano.TaskSpec) (list []string) {
	for index := range replicas(t) {
		list = append(list, address(job, t, index))
	}
	return slices.Compact(list)
}

// task returns the job's task of a name, or nil.
func task(job *volcano.Job, name string) *volcano.TaskSpec {
	if i := slices.IndexFunc(job.Spec.Tasks, func(t volcano.TaskSpec) bool { return t.Name == name }); i >= 0 {
		return &job.Spec.Tasks[i]
	}
	return nil
}

func replicas(t *volcano.TaskSpec) int {
	if t == nil {
		return 0
	}
	return int(t.Replicas)
}

func needsTask(job *volcano.Job, role string, name *string) func() error {
	return func() error {
		if task(job, *name) == nil {
			return fmt.Errorf("the job has no task %q to be the %s", *name, role)
		}
		return nil
	}
}
