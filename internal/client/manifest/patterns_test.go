package manifest

import (
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/deploy"
)

func TestNoRefusalIsARegularExpression(t *testing.T) {
	refusals := []string{resource.ErrFormatWrong.Error(), content.IsDNS1123Label("A")[0], content.IsLabelValue("-")[0]}
	builtIn := len(refusals)
	for _, crd := range deploy.CRDs() {
		for _, match := range regexp.MustCompile(`(?m)^ +pattern: (.+)$`).FindAllSubmatch(crd, -1) {
			var pattern string
			if err := yaml.Unmarshal(match[1], &pattern); err != nil {
				t.Fatal(err)
			}
			refusals = append(refusals, "spec.field in body should match '"+pattern+"'")
		}
	}
	if len(refusals) == builtIn {
		t.Fatal("the CRDs have no pattern")
	}
	for _, refusal := range refusals {
		if got := InWords(refusal); strings.ContainsAny(got, "^[$") {
			t.Errorf("patternWords lacks this: %s", got)
		}
	}
}
