package doctor

import (
	"context"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/client/install"
	"muster.dev/muster/internal/client/submit"
)

const noHolder = "no replica holds the lease"

// NoLeader returns why no controller seems to run. It returns "" if one does, or if the user may not find out.
func NoLeader(ctx context.Context, client *submit.Client) string {
	e := &examination{Cluster: install.Cluster{Client: client}}
	if e.installation(ctx) != nil || e.leader(ctx) != nil || e.leadership == present {
		return ""
	}
	if e.deployment == absent {
		return "it is not installed, and " + noHolder
	}
	cause, _, _ := strings.Cut(e.findings[len(e.findings)-1].Message, ";")
	return cause
}

// leader also looks where Muster is not installed, since a controller may run outside the cluster.
func (e *examination) leader(ctx context.Context) error {
	if e.local {
		e.leadership = present
		return nil
	}
	lease, err := e.Typed.CoordinationV1().Leases(install.Namespace).Get(ctx, install.Name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	const remedy = "see 'kubectl -n " + install.Namespace + " describe pods'"
	holder := ptr.Deref(lease.Spec.HolderIdentity, "")
	silence := time.Since(ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).Time).Round(time.Second)
	// Twice the lease allows for this machine's clock.
	expired := silence > 2*time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second
	e.leadership = absent
	switch {
	case holder != "" && !expired:
		e.leadership = present
		e.found(OK, "%s holds the lease", holder)
	case e.deployment == absent:
		return nil
	case holder == "":
		e.found(Problem, "%s; %s", noHolder, remedy)
	default:
		e.found(Problem, "%s last renewed the lease %s ago; %s", holder, silence, remedy)
	}
	return nil
}
