package version

import (
	"os"
	"strings"
	"testing"
)

func TestKubernetesIsTheReleaseInGoMod(t *testing.T) {
	goMod, err := os.ReadFile("../../go.mod")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(goMod), "k8s.io/kubernetes "+Kubernetes+"\n") {
		t.Errorf("go.mod does not require Kubernetes %s", Kubernetes)
	}
}
