//go:build slow

package e2e

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/test/script"
)

// arena is one API server on which Muster and the built-in controller both run.
type arena struct {
	apiServer
	api *restapi.API
	// release is the server's version, such as "1.37".
	release string
	stages  sync.Map
}

// TestDifferential runs each scenario under both controllers at once. Those in equal/
// must end alike, and those in different/ say what each side does.
func TestDifferential(t *testing.T) {
	t.Parallel()
	a := startArena(t)
	equal := must(script.Load("testdata/differential/equal/*.txt"))(t)
	different := must(script.Load("testdata/differential/different/*.txt"))(t)
	t.Logf("Kubernetes %s: %d scenarios end alike, and %d differ on purpose", a.release, len(equal), len(different))
	// They mostly wait for the built-in controller's timers, so they need no core each.
	var group sync.WaitGroup
	for i, scenario := range append(equal, different...) {
		group.Go(func() {
			t.Run(scenario.Name, func(t *testing.T) {
				muster, builtin := a.playBoth(t, i, scenario)
				if i < len(equal) {
					check(t, eventually(t.Context(), func() error { return compareEndings(muster, builtin) }))
				}
			})
		})
	}
	group.Wait()
}

func startArena(t *testing.T) *arena {
	a := &arena{apiServer: startAPIServer(t)}
	a.api = must(restapi.New(a.Config, "script"))(t)
	version := must(a.client.Discovery().ServerVersion())(t)
	a.release = version.Major + "." + version.Minor
	args := cluster.ControllerManagerArgs(
		a.Kubeconfig(),
		"job-controller",
		"garbage-collector-controller",
		"ttl-after-finished-controller",
		"cronjob-controller",
		"resourcequota-controller",
	)
	must(a.StartProgram("stock", cluster.ControllerManager, append(args, cluster.Unthrottled...)...))(t)
	must(a.StartJobController(cluster.Muster, a.Kubeconfig()))(t)
	for _, resource := range []*plan.Resource{
		plan.Jobs.Resource, plan.Pods.Resource, plan.Quotas.Resource, script.CronJobs.Resource, script.Events.Resource,
	} {
		a.feedStages(t.Context(), resource)
	}
	return a
}

func (a *arena) feedStages(ctx context.Context, resource *plan.Resource) {
	observeAll(ctx, a.api, resource, func(resource *plan.Resource, obj plan.Object, deleted bool) {
		if stage, known := a.stages.Load(obj.GetNamespace()); known {
			stage.(*script.Stage).Observe(resource, obj, deleted)
		}
	})
}

func (a *arena) playBoth(t *testing.T, number int, scenario script.Scenario) (muster, builtin *script.Stage) {
	var errs [2]error
	var group sync.WaitGroup
	group.Go(func() { muster, errs[0] = a.play(t.Context(), "muster", number, scenario) })
	group.Go(func() { builtin, errs[1] = a.play(t.Context(), "builtin", number, scenario) })
	group.Wait()
	check(t, errors.Join(errs[:]...))
	return muster, builtin
}

func (a *arena) play(ctx context.Context, side string, number int, scenario script.Scenario) (*script.Stage, error) {
	stage := script.NewStage(a.api, fmt.Sprint(side, "-", number), anHourAgo)
	if side == "muster" {
		stage.ManagedBy = batchjob.ManagedBy
	}
	a.stages.Store(stage.Namespace, stage)
	if err := a.createNamespace(ctx, stage.Namespace); err != nil {
		return nil, err
	}
	for _, line := range scenario.Lines {
		line, applies := a.forSide(side, line)
		if !applies {
			continue
		}
		err := repeatLine(ctx, func() error {
			if line.Command == "pods-refused" {
				return a.checkAdmission(ctx, stage.Namespace, true)
			}
			return stage.Do(ctx, nameScheduledJob(stage, line))
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", side, line, err)
		}
	}
	return stage, nil
}

var sidePrefix = regexp.MustCompile(`^(muster|builtin)(?:([<>]=?)(1\.\d\d))?:$`)

// forSide takes off a prefix such as "muster:", "builtin<1.36:" or "builtin>=1.36:".
func (a *arena) forSide(side string, line script.Line) (script.Line, bool) {
	match := sidePrefix.FindStringSubmatch(line.Command)
	if match == nil {
		return line, true
	}
	return line.Rest(), match[1] == side && (match[2] == "" || (match[2] == "<") == (a.release < match[3]))
}

// nameScheduledJob replaces the target "scheduled", since a CronJob names its Job after the time.
func nameScheduledJob(stage *script.Stage, line script.Line) script.Line {
	if jobs := stage.Jobs(); len(jobs) == 1 {
		return script.Parse(regexp.MustCompile(`\bscheduled\b`).ReplaceAllString(line.String(), jobs[0]))
	}
	return line
}

// ending is what both controllers must leave behind.
type ending struct {
	Facts script.Facts
	// Pods counts the pods by shape.
	Pods map[string]int
}

func compareEndings(muster, builtin *script.Stage) error {
	if diff := cmp.Diff(endings(builtin), endings(muster)); diff != "" {
		return fmt.Errorf("the endings differ (-built-in +Muster):\n%s", diff)
	}
	return nil
}

func endings(stage *script.Stage) (all []ending) {
	for _, name := range stage.Jobs() {
		e := ending{Facts: stage.Facts(name), Pods: map[string]int{}}
		delete(e.Facts, "annotations")
		delete(e.Facts, "reporters")
		e.Facts["message"] = podReference.ReplaceAllString(e.Facts["message"], "NAMESPACE/${1}xxxxx")
		for _, pod := range stage.PodsOf(name) {
			if pod != nil {
				e.Pods[shapeOf(pod)]++
			}
		}
		all = append(all, e)
	}
	return all
}

// podReference matches a pod's namespace and name in a message, and captures the name without its random suffix.
var podReference = regexp.MustCompile(`\b(?:muster|builtin)-\d+/(\S+-)\w{5}\b`)

// chance matches what differs between any two runs, and Muster's own annotation.
var chance = regexp.MustCompile(
	`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|kube-api-access-\w+|-\d{8}\b| ?muster.dev/attempt:\d+`,
)

var trackingFinalizer = regexp.MustCompile(batchv1.JobTrackingFinalizer + `|muster.dev/tracking`)

func shapeOf(pod *corev1.Pod) string {
	prefix := pod.Name[:max(0, len(pod.Name)-5)]
	var owners []string
	for _, owner := range pod.OwnerReferences {
		owners = append(owners, owner.String())
	}
	finalizers := trackingFinalizer.ReplaceAllString(fmt.Sprint(pod.Finalizers), "tracking")
	shape := fmt.Sprint(prefix, pod.Labels, pod.Annotations, finalizers, owners, pod.Status.Phase, pod.Spec.String())
	return chance.ReplaceAllString(shape, "")
}
