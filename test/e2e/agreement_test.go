//go:build slow

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/local/node"
	"muster.dev/muster/internal/local/profile"
	"muster.dev/muster/internal/podlog"
)

var (
	firstMix = flag.Uint64("mix", 0, "the seed of the first random mix of features")
	mixes    = flag.Uint64("mixes", 40, "how many random mixes of features to try")
)

// fate is what has become of the pods under test on one site.
type fate string

const (
	fateUndecided fate = "is undecided"
	fateRuns      fate = "runs"
	fateCannotRun fate = "cannot run"
	fateTakenBack fate = "was taken back"
)

// Each case is built three times, on sites named after these sides.
const (
	plainSide  = "plain"
	singleSide = "single"
	trioSide   = "trio"
)

func siteOf(side string, number int) string { return fmt.Sprint(side, "-", number) }

// agreement is a cluster with the sites of all cases.
type agreement struct {
	apiServer
	t     *testing.T
	api   client.Client
	cases []agreementCase
	// subjects and gangs are the latest pods under test and Gangs, by site.
	subjects map[string][]corev1.Pod
	gangs    map[string][]v1alpha1.Gang
}

// TestAdmissionAgreesWithTheScheduler gives each pod to the scheduler as it is, and to Muster as a gang of one.
// Either both run or neither does. A gang of three such pods must wait, or be bound whole at its first try.
//
// It runs alone, since its hundreds of nodes and gangs have deadlines of their own.
func TestAdmissionAgreesWithTheScheduler(t *testing.T) {
	a := startAgreement(t, "cluster.yaml")
	check(t, eventually(t.Context(), a.checkSharedObjectsAreInForce))
	a.try(agreementCases(t, a.features("features.txt"), *firstMix, *mixes))
}

// TestAdmissionAgreesOnDevices does the same with claims. It leaves out the features that the release lacks.
func TestAdmissionAgreesOnDevices(t *testing.T) {
	a := startAgreement(t, "device-classes.yaml")
	a.try(agreementCases(t, a.features("devices.txt"), *firstMix, *mixes/4))
}

func (a *agreement) try(cases []agreementCase) {
	t := a.t
	a.cases = cases
	a.buildSites()
	for i, c := range a.cases {
		a.submitGangs(i, c)
	}
	// A pod may be unschedulable for a moment, so only a disagreement that lasts is one.
	var tally map[string]int
	check(t, eventually(t.Context(), func() error {
		a.refresh()
		tally = map[string]int{}
		var problems []error
		for i := range a.cases {
			problems = append(problems, a.compare(i, tally))
		}
		return errors.Join(problems...)
	}))
	t.Logf("Of %d cases: %v", len(a.cases), tally)
}

// startAgreement takes the file of the objects that all cases share.
func startAgreement(t *testing.T, sharedFile string) *agreement {
	server := startAPIServer(t, "--enable-admission-plugins=ExtendedResourceToleration")
	check(t, server.InstallCRDs(t.Context()))
	a := &agreement{apiServer: server, t: t, api: server.genericClient(t)}
	shared := string(must(os.ReadFile("testdata/agreement/" + sharedFile))(t))
	for _, obj := range *decode[[]*unstructured.Unstructured](t, shared) {
		check(t, a.api.Create(t.Context(), obj))
	}
	check(t, server.PrepareNamespace(t.Context(), metav1.NamespaceDefault))
	return a
}

func (a *agreement) buildSites() {
	t := a.t
	server := a.apiServer
	var nodes []node.Shape
	for i, c := range a.cases {
		for _, side := range []string{plainSide, singleSide, trioSide} {
			nodes = append(nodes, c.build(t, server, a.api, siteOf(side, i))...)
		}
	}
	// The scheduler and Muster start last, so that neither decides before it has seen the sites.
	var config node.Config
	config.Simulation = &profile.Simulation{Duration: "forever"}
	check(t, server.StartNodes(t.Context(), nodes, config, func(podlog.Line) {}))
	check(t, eventually(t.Context(), a.checkQuotasAreCounted))
	must(server.StartJobController(cluster.Muster, server.Kubeconfig()))(t)
}

func (s apiServer) genericClient(t *testing.T) client.Client {
	ctrllog.SetLogger(logr.Discard())
	types := runtime.NewScheme()
	check(t, errors.Join(scheme.AddToScheme(types), v1alpha1.AddToScheme(types), volcano.AddToScheme(types)))
	return must(client.New(s.Config, client.Options{Scheme: types}))(t)
}

func (a *agreement) checkSharedObjectsAreInForce() error {
	probe := plainPod(metav1.NamespaceDefault, "probe")
	probe.Annotations = map[string]string{"sidecar-cpu": "1"}
	if err := a.api.Create(a.t.Context(), probe, client.DryRunAll); err != nil {
		return err
	}
	if len(probe.Spec.InitContainers) == 0 || probe.Spec.PriorityClassName == "" {
		return errors.New("a pod does not get its sidecar and its default priority")
	}
	return nil
}

func (a *agreement) checkQuotasAreCounted() error {
	for _, quota := range listAll(a.t, a.client.CoreV1().ResourceQuotas("").List).Items {
		if quota.Status.Hard == nil {
			return fmt.Errorf("the quota %s/%s has no status", quota.Namespace, quota.Name)
		}
	}
	return nil
}

func subjectOn(site string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: site, Name: "subject"}
}

func (a *agreement) submitGangs(number int, c agreementCase) {
	single := &batchv1.Job{ObjectMeta: subjectOn(siteOf(singleSide, number))}
	single.Labels = map[string]string{"muster.dev/queue": "default"}
	single.Spec = batchv1.JobSpec{ManagedBy: new(batchjob.ManagedBy), Template: c.template(a.t, single.Namespace)}
	check(a.t, a.api.Create(a.t.Context(), single))
	trio := &volcano.Job{ObjectMeta: subjectOn(siteOf(trioSide, number))}
	trio.Spec.Tasks = []volcano.TaskSpec{{Name: "w", Replicas: 3, Template: c.template(a.t, trio.Namespace)}}
	check(a.t, a.api.Create(a.t.Context(), trio))
}

func (a *agreement) refresh() {
	var pods corev1.PodList
	check(a.t, a.api.List(a.t.Context(), &pods, client.MatchingLabels{"role": "subject"}))
	a.subjects = map[string][]corev1.Pod{}
	for _, pod := range pods.Items {
		a.subjects[pod.Namespace] = append(a.subjects[pod.Namespace], pod)
		a.removeBriefGate(pod.DeepCopy())
	}
	var gangs v1alpha1.GangList
	check(a.t, a.api.List(a.t.Context(), &gangs))
	a.gangs = map[string][]v1alpha1.Gang{}
	for _, g := range gangs.Items {
		a.gangs[g.Namespace] = append(a.gangs[g.Namespace], g)
	}
}

func (a *agreement) removeBriefGate(pod *corev1.Pod) {
	if i := slices.Index(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: "example.com/brief"}); i >= 0 {
		pod.Spec.SchedulingGates = slices.Delete(pod.Spec.SchedulingGates, i, i+1)
		// After a conflict, the next refresh tries again.
		_ = a.api.Update(a.t.Context(), pod)
	}
}

func (a *agreement) compare(number int, tally map[string]int) error {
	c := a.cases[number]
	plain, plainCause := a.fateOfPlainPod(number)
	single, singleCause := a.fateOfGang(siteOf(singleSide, number), 1)
	trio, trioCause := a.fateOfGang(siteOf(trioSide, number), 3)
	tally["the pod "+string(plain)]++
	tally["the gang of three "+string(trio)]++

	// A feature alone has a known fate, which shows that the site was built as meant.
	asMeant := len(c.features) > 1 || c.features[0].blocks == (plain == fateCannotRun)
	if only := c.features[0]; len(c.features) == 1 && !only.blocks && only.Trio != "" {
		asMeant = asMeant && trio == only.Trio
	}
	trioIsWhole := trio == fateCannotRun || (trio == fateRuns && plain == fateRuns)
	if plain != fateUndecided && asMeant && single == plain && trioIsWhole {
		return nil
	}
	return fmt.Errorf("case %d: %s\n\tthe plain pod %s: %s\n\tthe gang of one %s: %s\n\tthe gang of three %s: %s",
		number, c, plain, plainCause, single, singleCause, trio, trioCause)
}

// fateOfPlainPod creates the pod for as long as it does not exist, as the controller of a plain Job would.
func (a *agreement) fateOfPlainPod(number int) (_ fate, cause string) {
	site := siteOf(plainSide, number)
	if len(a.subjects[site]) == 0 {
		template := a.cases[number].template(a.t, site)
		pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		pod.Namespace = site
		pod.Name = "subject"
		if err := a.api.Create(a.t.Context(), pod); apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
			return fateCannotRun, err.Error()
		}
		return fateUndecided, "it is being created"
	}
	pod := a.subjects[site][0]
	_, scheduled := podutil.GetPodCondition(&pod.Status, corev1.PodScheduled)
	switch {
	case isBound(pod):
		return fateRuns, "on " + pod.Spec.NodeName
	case hasLastingGate(pod):
		return fateCannotRun, "it is gated"
	case scheduled != nil && scheduled.Reason == corev1.PodReasonUnschedulable:
		return fateCannotRun, scheduled.Message
	case scheduled != nil && strings.Contains(scheduled.Message, `running "DynamicResources" filter plugin`):
		return fateCannotRun, scheduled.Message
	default:
		return fateUndecided, fmt.Sprint(scheduled)
	}
}

func (a *agreement) fateOfGang(site string, size int) (_ fate, cause string) {
	if len(a.gangs[site]) == 0 {
		return fateUndecided, "there is no Gang"
	}
	g := a.gangs[site][0]
	pods := a.subjects[site]
	bound := len(slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return !isBound(pod) }))
	cause = fmt.Sprintf(
		"%s is %s (%s) with %d pods, %d bound",
		g.Name,
		g.Status.State,
		g.Status.Message,
		len(pods),
		bound,
	)
	// The name of a Gang ends with its round.
	firstRound := strings.HasSuffix(g.Name, "-0")
	switch {
	case g.Status.State == v1alpha1.GangTakenBack || !firstRound:
		return fateTakenBack, cause
	case bound == size:
		return fateRuns, cause
	case g.Status.State == v1alpha1.GangWaiting && g.Status.Reason != "" && len(pods) == 0:
		return fateCannotRun, cause
	case bound == 0 && slices.ContainsFunc(pods, hasLastingGate):
		return fateCannotRun, cause
	default:
		return fateUndecided, cause
	}
}

func isBound(pod corev1.Pod) bool { return pod.Spec.NodeName != "" }

func hasLastingGate(pod corev1.Pod) bool {
	return slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: "example.com/lasting"})
}
