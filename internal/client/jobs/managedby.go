package jobs

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/internal/client/spelling"
)

// Misaddressed says how the job's spec.managedBy looks like a slip for Muster's, or returns "". A value that some
// controller has answered to is no slip.
func (j Job) Misaddressed() string {
	if j.Kind.ManagedBy == "" || j.Managed() || j.State.Phase != "" {
		return ""
	}
	value, _, _ := unstructured.NestedString(j.Object, "spec", "managedBy")
	domain, _, _ := strings.Cut(value, "/")
	// The prefix finds a slip in the dot itself, as in "muster-dev".
	if !strings.HasPrefix(domain, "muster") && !slices.ContainsFunc(strings.Split(domain, "."), spelling.LikeMuster) {
		return ""
	}
	const format = "its spec.managedBy is %q, which no controller has answered to; Muster's is %q"
	return fmt.Sprintf(format, value, j.Kind.ManagedBy)
}
