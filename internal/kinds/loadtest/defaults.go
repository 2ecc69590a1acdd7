package loadtest

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"sigs.k8s.io/yaml"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
)

// Defaults has the format of the defaults file of gRPC's controller. Every key is optional.
type Defaults struct {
	CloneImage        string     `json:"cloneImage,omitempty"`
	ReadyImage        string     `json:"readyImage,omitempty"`
	DriverImage       string     `json:"driverImage,omitempty"`
	KillAfter         *float64   `json:"killAfter,omitempty"`
	DefaultPoolLabels PoolLabels `json:"defaultPoolLabels,omitzero"`
	Languages         []Language `json:"languages,omitempty"`
	// ComponentNamespace has no effect, and has none in gRPC's controller either.
	ComponentNamespace string `json:"componentNamespace,omitempty"`
}

// PoolLabels mark, with the value "true", the nodes for components that name no pool.
type PoolLabels struct {
	Client string `json:"client,omitempty"`
	Driver string `json:"driver,omitempty"`
	Server string `json:"server,omitempty"`
}

// Language has the images of one language, or with "*" of all others.
type Language struct {
	Language   string `json:"language"`
	BuildImage string `json:"buildImage"`
	RunImage   string `json:"runImage"`
}

// WithoutImages suits nodes that pull no images.
var WithoutImages = Defaults{
	CloneImage:  "none",
	DriverImage: "none",
	Languages:   []Language{{Language: "*", BuildImage: "none", RunImage: "none"}},
}

// ParseDefaults reads a defaults file.
func ParseDefaults(data []byte) (d Defaults, err error) {
	if err := yaml.UnmarshalStrict(data, &d); err != nil {
		return d, err
	}
	if d.KillAfter != nil && *d.KillAfter < 0 {
		return d, fmt.Errorf("killAfter is %v; it must not be negative", *d.KillAfter)
	}
	for _, role := range []string{grpcv1.ClientRole, grpcv1.DriverRole, grpcv1.ServerRole} {
		if problems := content.IsLabelKey(d.poolLabel(role)); len(problems) > 0 {
			return d, fmt.Errorf("defaultPoolLabels.%s: %s", role, problems[0])
		}
	}
	for i, l := range d.Languages {
		if l.Language == "" || l.BuildImage == "" || l.RunImage == "" {
			return d, fmt.Errorf("languages[%d] needs language, buildImage and runImage", i)
		}
	}
	return d, nil
}

func (d Defaults) poolLabel(role string) string {
	labels := d.DefaultPoolLabels
	given := map[string]string{
		grpcv1.ClientRole: labels.Client,
		grpcv1.DriverRole: labels.Driver,
		grpcv1.ServerRole: labels.Server,
	}
	return cmp.Or(given[role], "default-"+role+"-pool")
}

// language returns the images of a language, or zero. Only Go has defaults, since only its images are public.
func (d Defaults) language(name string) Language {
	known := map[string]Language{"go": {Language: "go", BuildImage: "golang:1.26", RunImage: "debian:bookworm"}}
	for _, l := range d.Languages {
		known[l.Language] = l
	}
	return cmp.Or(known[name], known["*"])
}
