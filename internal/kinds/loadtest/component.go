package loadtest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/utils/ptr"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/internal/schedule/gang"
)

// maxComponents keeps a test's Gang, which has a template for each, within what the API server stores.
const maxComponents = 500

// Component is a driver, server or client with its defaults, which are never written back.
type Component struct {
	grpcv1.Worker
	Role string
	// Field is where the component is in the manifest.
	Field string

	test     *grpcv1.LoadTest
	defaults Defaults
	seat     gang.Seat
}

// Components returns a test's servers, its clients, and last its driver.
func Components(test *grpcv1.LoadTest, defaults Defaults) (all []*Component) {
	add := func(role, field string, index int, spec grpcv1.Worker) {
		c := &Component{
			Worker:   *spec.DeepCopy(),
			Role:     role,
			Field:    field,
			test:     test,
			defaults: defaults,
			seat:     gang.Seat{Set: fmt.Sprint(role, "-", index)},
		}
		c.setDefaults()
		all = append(all, c)
	}
	for i, server := range test.Spec.Servers {
		add(grpcv1.ServerRole, fmt.Sprintf("spec.servers[%d]", i), i, server)
	}
	for i, client := range test.Spec.Clients {
		add(grpcv1.ClientRole, fmt.Sprintf("spec.clients[%d]", i), i, client)
	}
	add(grpcv1.DriverRole, "spec.driver", 0, grpcv1.Worker{Component: ptr.Deref(test.Spec.Driver, grpcv1.Component{})})
	return all
}

func (c *Component) setDefaults() {
	stableName := uuid.NewSHA1(uuid.Nil, []byte(string(c.test.UID)+c.seat.Set))
	c.Name = orDefault(c.Name, stableName.String())
	if c.Role == grpcv1.DriverRole {
		c.Language = cmp.Or(c.Language, "cxx")
	}
	images := c.defaults.language(c.Language)
	if c.Role == grpcv1.DriverRole {
		images.RunImage = c.defaults.DriverImage
	}
	if c.Clone != nil {
		c.Clone.Image = orDefault(c.Clone.Image, c.defaults.CloneImage)
	}
	if c.Build != nil {
		c.Build.Image = orDefault(c.Build.Image, images.BuildImage)
	}
	if len(c.Run) == 0 {
		c.Run = []corev1.Container{{Name: "main"}}
	}
	c.Run[0].Image = cmp.Or(c.Run[0].Image, images.RunImage)
}

func orDefault(value *string, fallback string) *string {
	return new(cmp.Or(ptr.Deref(value, ""), fallback))
}

func (c *Component) podName() string {
	return shorten(c.test.Name+"-"+c.Role+"-"+*c.Name, content.DNS1123SubdomainMaxLength)
}

// shorten cuts a name to a limit, and adds a hash so that different names stay different.
func shorten(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	suffix := fmt.Sprintf("-%.5x", sha256.Sum256([]byte(name)))
	return strings.TrimRight(name[:limit-len(suffix)], ".") + suffix
}

// pool returns the label that the component's node must have.
func (c *Component) pool() (key, value string) {
	if c.Pool != nil {
		return grpcv1.PoolLabel, *c.Pool
	}
	return c.defaults.poolLabel(c.Role), "true"
}

func (c *Component) validName() bool { return len(content.IsDNS1123Subdomain(c.podName())) == 0 }

func (c *Component) containerIndex(name string) int {
	return slices.IndexFunc(c.Run, func(run corev1.Container) bool { return run.Name == name })
}
