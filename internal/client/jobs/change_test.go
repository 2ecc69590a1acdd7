package jobs

import (
	"errors"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestAJobOfASetIsNeitherSuspendedNorResumedAlone(t *testing.T) {
	const manifest = `{apiVersion: batch/v1, kind: Job, metadata: {name: train-w-0, ownerReferences: [
		{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, name: train, uid: a, controller: true}]}}`
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), obj); err != nil {
		t.Fatal(err)
	}
	job := Of(KindNamed("job"), obj)
	for _, err := range []error{job.Suspend(t.Context(), nil), job.Resume(t.Context(), nil)} {
		if !errors.As(err, &UsageError{}) || !strings.Contains(err.Error(), "part of jobset/train") {
			t.Errorf("got %v", err)
		}
	}
}
