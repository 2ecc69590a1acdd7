//go:build operators && linux

package operators

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/test/rig"
)

const namespace = metav1.NamespaceDefault

// job is an object of an operator's kind.
type job struct {
	*bed
	t      *testing.T
	object *unstructured.Unstructured
	// group is the name of its PodGroup.
	group string
}

// submit creates the operator's example under a name, with a merge patch that may be empty.
func (b *bed) submit(t *testing.T, name, patch string) *job {
	example := must(yaml.YAMLToJSON(must(os.ReadFile(filepath.Join(examples, b.operator.example)))(t)))(t)
	changes := must(yaml.YAMLToJSON([]byte(cmp.Or(patch, "{}"))))(t)
	j := &job{bed: b, t: t, object: &unstructured.Unstructured{}, group: fmt.Sprintf(b.operator.group, name)}
	rig.Check(t, j.object.UnmarshalJSON(must(jsonpatch.MergePatch(example, changes))(t)))
	j.object.SetNamespace(namespace)
	j.object.SetName(name)
	rig.Check(t, b.Custom.Create(t.Context(), j.object, client.FieldValidation(metav1.FieldValidationStrict)))
	return j
}

func (j *job) pods(selector string) []corev1.Pod {
	list := must(j.Stock.CoreV1().Pods(namespace).List(j.t.Context(), metav1.ListOptions{LabelSelector: selector}))(j.t)
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return groupOf(&pod) != j.group })
}

func (j *job) runningPods() []corev1.Pod {
	return slices.DeleteFunc(j.pods(""), func(pod corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil
	})
}

func groupOf(pod *corev1.Pod) string { return pod.Annotations[scheduling.KubeGroupNameAnnotationKey] }

func (j *job) groupStatus() (scheduling.PodGroupStatus, error) {
	var group scheduling.PodGroup
	err := j.Custom.Get(j.t.Context(), client.ObjectKey{Namespace: namespace, Name: j.group}, &group)
	return group.Status, err
}

// has returns an error unless the operator has given the job this condition.
func (j *job) has(wanted string) error {
	rig.Check(j.t, j.Custom.Get(j.t.Context(), client.ObjectKeyFromObject(j.object), j.object))
	conditions, _, _ := unstructured.NestedSlice(j.object.Object, "status", "conditions")
	for _, item := range conditions {
		if condition := item.(map[string]any); condition["type"] == wanted && condition["status"] == "True" {
			return nil
		}
	}
	return fmt.Errorf("%s is not %s: %v", j.object.GetName(), wanted, conditions)
}

// runs returns an error unless all the job's pods run, and both its PodGroup and the operator say so.
func (j *job) runs() error {
	status, err := j.groupStatus()
	if err != nil {
		return err
	}
	running := j.runningPods()
	if len(running) != nodes || status.Running != nodes || status.Phase != scheduling.PodGroupRunning {
		return fmt.Errorf("%d pods of %s run, and its PodGroup has the status %+v", len(running), j.group, status)
	}
	return j.has(j.operator.running)
}

// waits returns an error unless the job's PodGroup says that it lacks room.
func (j *job) waits() error {
	status, err := j.groupStatus()
	if err != nil {
		return err
	}
	for _, c := range status.Conditions {
		unschedulable := c.Type == scheduling.PodGroupUnschedulableType && c.Status == corev1.ConditionTrue
		if unschedulable && c.Reason == scheduling.NotEnoughResourcesReason {
			return nil
		}
	}
	return fmt.Errorf("the PodGroup %s does not say that it lacks room: %+v", j.group, status)
}

// isExplained returns an error unless muster why, given the job's own name, says that it waits.
func (j *job) isExplained() error {
	answer, err := j.Muster(j.t.Context(), "why", j.object.GetName())
	title := strings.ToLower(j.object.GetKind()) + "/" + j.object.GetName()
	if err == nil && !strings.HasPrefix(answer, title+" is waiting") {
		return fmt.Errorf("muster why does not say that %s is waiting:\n%s", title, answer)
	}
	return err
}

// says returns an error unless a condition of the job's PodGroup has these words.
func (j *job) says(words string) error {
	status, err := j.groupStatus()
	hasWords := func(c scheduling.PodGroupCondition) bool { return strings.Contains(c.Message, words) }
	if err == nil && !slices.ContainsFunc(status.Conditions, hasWords) {
		return fmt.Errorf("the PodGroup %s does not say %q: %+v", j.group, words, status)
	}
	return err
}

// edit takes a merge patch.
func (j *job) edit(patch string) {
	changes := must(yaml.YAMLToJSON([]byte(patch)))(j.t)
	rig.Check(j.t, j.Custom.Patch(j.t.Context(), j.object, client.RawPatch(types.MergePatchType, changes)))
}

func (j *job) suspend(suspended bool) { j.edit(fmt.Sprintf(j.operator.suspend, suspended)) }

// finish ends a job as its kind ends when all goes well.
func (j *job) finish() {
	j.t.Helper()
	if j.operator.finishers == "" {
		rig.Check(j.t, j.Custom.Delete(j.t.Context(), j.object))
		return
	}
	for _, pod := range j.pods(j.operator.finishers) {
		j.endPod(pod, corev1.PodSucceeded)
	}
	rig.Eventually(j.t, func() error { return j.has("Succeeded") })
}

func (j *job) endPod(pod corev1.Pod, phase corev1.PodPhase) {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status": {"phase": %q}}`, phase))
	rig.Check(j.t, j.Custom.Status().Patch(j.t.Context(), &pod, patch))
}
