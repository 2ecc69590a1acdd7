//go:build slow

package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/test/model"
)

// testModel sends the same random requests to the model and to the real server, and compares the replies.
func testModel(t *testing.T, server apiServer) {
	const sequences, length = 24, 150
	var outcomes sync.Map
	var group sync.WaitGroup
	for seed := range uint64(sequences) {
		group.Go(func() {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				backend := newRealBackend(t, server, fmt.Sprint("model-", seed))
				modelled := model.New(time.Now).As("test")
				namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: backend.namespace}}
				must(modelled.Create(t.Context(), plan.Namespaces.Ref(namespace), namespace))(t)
				awaitQuota := func() { backend.Changes() }
				actual := newRequester(t.Context(), backend.As("test"), backend.namespace, seed, awaitQuota)
				twin := newRequester(t.Context(), modelled, backend.namespace, seed, func() {})
				for range length {
					request, want := actual.next()
					t.Logf("%s: %s", request, want)
					if _, got := twin.next(); got != want {
						t.Fatalf("The model answers that with: %s", got)
					}
					outcomes.Store(strings.Fields(want)[0], true)
				}
			})
		})
	}
	group.Wait()
	for _, outcome := range []string{
		"Pod", "Job", "nothing", "NotFound", "AlreadyExists", "Conflict", "Invalid", "Forbidden",
	} {
		if _, met := outcomes.Load(outcome); !met {
			t.Errorf("no request was answered with %s", outcome)
		}
	}
}

// requester makes random requests. Two with one seed make the same for as long as they get the same replies.
type requester struct {
	*rand.Rand
	ctx       context.Context
	api       engine.API
	namespace string
	// quotaChanged returns once admission has noticed.
	quotaChanged func()
	seen         map[plan.Ref][]plan.Object
	// identities numbers UIDs and resourceVersions in the order of their appearance.
	identities []string
}

func newRequester(ctx context.Context, api engine.API, namespace string, seed uint64, quotaChanged func()) *requester {
	return &requester{
		Rand:         rand.New(rand.NewPCG(seed, 0)),
		ctx:          ctx,
		api:          api,
		namespace:    namespace,
		quotaChanged: quotaChanged,
		seen:         map[plan.Ref][]plan.Object{},
	}
}

func oneOf[T any](r *requester, choices ...T) T { return choices[r.IntN(len(choices))] }

func (r *requester) next() (request, answer string) {
	ref := plan.Ref{
		Resource: oneOf(r, plan.Pods.Resource, plan.Pods.Resource, plan.Jobs.Resource),
		Key:      plan.Key{Namespace: r.namespace, Name: "a"},
	}
	request, reply, err := r.send(ref)
	request = ref.Resource.Kind + " " + request
	switch {
	case err != nil:
		terminating := apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
		return request, fmt.Sprint(apierrors.ReasonForError(err), " ", terminating)
	case reply == nil:
		return request, "nothing"
	}
	r.seen[ref] = append(r.seen[ref], reply)
	return request, r.describe(reply)
}

func (r *requester) send(ref plan.Ref) (request string, reply plan.Object, err error) {
	seen := r.seen[ref]
	n := r.IntN(200)
	if len(seen) == 0 || n < 40 {
		obj := r.newObject(ref)
		reply, err = r.api.Create(r.ctx, ref, obj)
		return fmt.Sprint("create with ", obj.GetFinalizers()), reply, err
	}
	// Mostly the latest version, and sometimes a stale one.
	known := seen[len(seen)-1-oneOf(r, 0, 0, 0, r.IntN(len(seen)))].DeepCopyObject().(plan.Object)
	request = " after " + r.describe(known)
	switch {
	case n < 60:
		reply, err = r.api.Get(r.ctx, ref)
		return "get", reply, err
	case n < 105:
		part := oneOf(r, engine.Whole, engine.Status, engine.Status)
		r.change(known)
		reply, err = r.api.Update(r.ctx, ref, part, known)
		return fmt.Sprintf("update /%s to %s", part, r.describe(known)), reply, err
	case n < 150:
		uid := fmt.Sprintf(`"uid": %q, `, known.GetUID())
		version := fmt.Sprintf(`"resourceVersion": %q, `, known.GetResourceVersion())
		precondition := oneOf(r, "", uid, version)
		change := oneOf(r,
			`"finalizers": ["example.com/b"]`,
			`"$deleteFromPrimitiveList/finalizers": ["example.com/a"]`,
			`"finalizers": null`,
			`"labels": {"x": "y"}`,
		)
		body := `{"metadata": {` + precondition + change + `}}`
		reply, err = r.api.Patch(r.ctx, ref, engine.Whole, types.StrategicMergePatchType, []byte(body))
		return "patch " + body + request, reply, err
	case n < 185:
		options := r.deleteOptions(known)
		reply, err = r.api.Delete(r.ctx, ref, options)
		return "delete " + options.String() + request, reply, err
	case n < 194:
		pod := plan.Ref{Resource: plan.Pods.Resource, Key: ref.Key}
		return "evict", nil, r.api.Evict(r.ctx, pod, metav1.DeleteOptions{})
	case n < 199 || r.IntN(2) == 0:
		return "set the quota", nil, r.setQuota()
	default:
		namespace := plan.Ref{Resource: plan.Namespaces.Resource, Key: plan.Key{Name: r.namespace}}
		_, err = r.api.Delete(r.ctx, namespace, metav1.DeleteOptions{})
		return "delete the namespace", nil, err
	}
}

const hour = 3600

func (r *requester) newObject(ref plan.Ref) plan.Object {
	pod := plainPod(ref.Namespace, ref.Name)
	// No grace period may run out, since the two servers get each request at different times.
	pod.Spec.TerminationGracePeriodSeconds = new(int64(2 * hour))
	pod.Finalizers = oneOf(r, nil, []string{"example.com/a"})
	pod.Spec.NodeName = oneOf(r, "", "node", "node")
	if ref.Resource == plan.Pods.Resource {
		return pod
	}
	// A Job without labels gets them by default only as it is read, which makes its first no-op a write.
	pod.Labels = map[string]string{"any": "label"}
	return &batchv1.Job{
		ObjectMeta: pod.ObjectMeta,
		Spec:       batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: pod.Spec}},
	}
}

func (r *requester) change(obj plan.Object) {
	obj.SetAnnotations(oneOf(r, obj.GetAnnotations(), map[string]string{"note": oneOf(r, "x", "y")}))
	switch typed := obj.(type) {
	case *corev1.Pod:
		typed.Status.Phase = oneOf(r, typed.Status.Phase, corev1.PodRunning, corev1.PodSucceeded, corev1.PodFailed)
	case *batchv1.Job:
		typed.Spec.Parallelism = new(oneOf[int32](r, 1, 1, 2))
		typed.Status.Failed += oneOf[int32](r, -1, 0, 1)
		if condition := oneOf(r, "", "", batchv1.JobFailureTarget, batchv1.JobComplete); condition != "" {
			typed.Status.Conditions = []batchv1.JobCondition{{Type: condition, Status: corev1.ConditionTrue}}
		}
	}
}

func (r *requester) deleteOptions(known plan.Object) metav1.DeleteOptions {
	const background = metav1.DeletePropagationBackground
	grace := oneOf(r, nil, nil, new(int64(0)), new(int64(hour)))
	policy := oneOf(r, background, background, background,
		metav1.DeletePropagationOrphan, metav1.DeletePropagationForeground)
	sameUID := &metav1.Preconditions{UID: new(known.GetUID())}
	sameVersion := &metav1.Preconditions{ResourceVersion: new(known.GetResourceVersion())}
	return metav1.DeleteOptions{
		GracePeriodSeconds: grace,
		PropagationPolicy:  &policy,
		Preconditions:      oneOf(r, nil, sameUID, sameVersion),
	}
}

// setQuota goes by way of a full quota, because only a change between full and not shows that admission has caught up.
func (r *requester) setQuota() error {
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: "q"}}
	if _, err := r.api.Create(r.ctx, plan.Quotas.Ref(quota), quota); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	for _, hard := range []string{"0", "6"} {
		quota.Status = corev1.ResourceQuotaStatus{
			Hard: corev1.ResourceList{"pods": resource.MustParse(hard)},
			Used: corev1.ResourceList{"pods": {}},
		}
		if _, err := r.api.Update(r.ctx, plan.Quotas.Ref(quota), engine.Status, quota); err != nil {
			return err
		}
		r.quotaChanged()
	}
	return nil
}

func (r *requester) identity(value string) int {
	if !slices.Contains(r.identities, value) {
		r.identities = append(r.identities, value)
	}
	return slices.Index(r.identities, value)
}

func (r *requester) describe(obj plan.Object) string {
	common := fmt.Sprintf(
		"uid=%d version=%d generation=%d finalizers=%v deleted=%t grace=%d note=%s label=%s",
		r.identity(string(obj.GetUID())),
		r.identity(obj.GetResourceVersion()),
		obj.GetGeneration(),
		obj.GetFinalizers(),
		obj.GetDeletionTimestamp() != nil,
		ptr.Deref(obj.GetDeletionGracePeriodSeconds(), -1),
		obj.GetAnnotations()["note"],
		obj.GetLabels()["x"],
	)
	if pod, isPod := obj.(*corev1.Pod); isPod {
		status := pod.Status
		return fmt.Sprintf("Pod %s node=%s %s conditions=%d",
			common, pod.Spec.NodeName, status.Phase, len(status.Conditions))
	}
	job := obj.(*batchv1.Job)
	return fmt.Sprintf("Job %s parallelism=%d failed=%d conditions=%d",
		common, *job.Spec.Parallelism, job.Status.Failed, len(job.Status.Conditions))
}
