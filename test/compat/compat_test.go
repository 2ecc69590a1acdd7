// Package compat keeps what a release has offered or stored from disappearing.
package compat

import (
	"cmp"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/deploy"
	"muster.dev/muster/internal/cli"
	"muster.dev/muster/internal/controller"
	"muster.dev/muster/internal/qps"
)

const recordFile = "testdata/surface.txt"

var extend = flag.Bool("extend", false, "add what is new to "+recordFile)

func TestNothingDisappears(t *testing.T) {
	current := sets.New[string]()
	for _, root := range []*cobra.Command{cli.NewCommand(), controller.NewCommand(), qps.NewCommand()} {
		addCommands(current, root)
	}
	addFields(t, current)
	addFromSource(t, current)
	data, err := os.ReadFile(recordFile)
	if err != nil {
		t.Fatal(err)
	}
	recorded := sets.New(strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' })...)
	for _, line := range sets.List(recorded.Difference(current)) {
		t.Errorf("gone, though users or stored objects may rely on it: %s", line)
	}
	added := sets.List(current.Difference(recorded))
	if *extend {
		err = os.WriteFile(recordFile, []byte(strings.Join(sets.List(recorded.Union(current)), "\n")+"\n"), 0o600)
	} else if len(added) > 0 {
		err = fmt.Errorf("run 'go test ./test/compat -extend' to record these for good:\n%s", strings.Join(added, "\n"))
	}
	if err != nil {
		t.Error(err)
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, cmd := range cli.NewCommand().Commands() {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("the help of %s has no example", cmd.CommandPath())
		}
	}
}

func addCommands(surface sets.Set[string], cmd *cobra.Command) {
	surface.Insert("command " + cmd.CommandPath())
	for _, alias := range cmd.Aliases {
		surface.Insert("command " + cmd.Parent().CommandPath() + " " + alias)
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		surface.Insert("flag " + cmd.CommandPath() + " --" + f.Name)
		if f.Shorthand != "" {
			surface.Insert("flag " + cmd.CommandPath() + " -" + f.Shorthand)
		}
	})
	for _, child := range cmd.Commands() {
		addCommands(surface, child)
	}
}

// kubernetesTypes are the fields that hold a type of Kubernetes, which keeps its own promise.
var kubernetesTypes = []string{"template", "run", "volumeClaim", "env"}

func addFields(t *testing.T, surface sets.Set[string]) {
	var walk func(path string, schema *apiextensionsv1.JSONSchemaProps)
	walk = func(path string, schema *apiextensionsv1.JSONSchemaProps) {
		if schema.Items != nil {
			walk(path+"[]", schema.Items.Schema)
		}
		for name, field := range schema.Properties {
			surface.Insert(strings.TrimSpace("field " + path + "." + name + " " + field.Type))
			if !slices.Contains(kubernetesTypes, name) {
				walk(path+"."+name, &field)
			}
		}
	}
	for _, document := range deploy.CRDs() {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := yaml.Unmarshal(document, &crd); err != nil {
			t.Fatal(err)
		}
		for _, version := range crd.Spec.Versions {
			walk(crd.Name+"/"+version.Name+" ", version.Schema.OpenAPIV3Schema)
		}
	}
}

// inSource finds what has no registry: annotations, labels and finalizers, metrics, and the keys of ledgers, histories
// and JSON output.
var inSource = map[string]*regexp.Regexp{
	"name":   regexp.MustCompile(`"(muster\.dev/[a-z-]+)"`),
	"metric": regexp.MustCompile(`"(muster_[a-z_]+)"`),
	"key":    regexp.MustCompile("`json:\"(\\w+)"),
}

func addFromSource(t *testing.T, surface sets.Set[string]) {
	source := os.DirFS("../../internal")
	err := fs.WalkDir(source, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(source, path)
		for category, pattern := range inSource {
			if category == "key" {
				// A timeline page is drawn and read by the same release.
				if packageOf(path) == "timeline" {
					continue
				}
				category += " " + packageOf(path)
			}
			for _, match := range pattern.FindAllSubmatch(text, -1) {
				surface.Insert(category + " " + string(match[1]))
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// packageOf leaves out the folder that only groups packages, since a move between those changes nothing that is stored.
func packageOf(path string) string {
	name := grouping.ReplaceAllString(filepath.Dir(path), "")
	return cmp.Or(formerNames[name], name)
}

// formerNames has the names under which the record knows packages that have been renamed.
var formerNames = map[string]string{"jobs": "inventory"}

var grouping = regexp.MustCompile(`^(core|schedule|verify|client)/`)
