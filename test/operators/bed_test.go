//go:build operators && linux

package operators

import (
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/local/node"
	"muster.dev/muster/internal/local/profile"
	"muster.dev/muster/internal/podlog"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/test/rig"
)

const (
	examples = "../../examples/operators"
	// nodes is also how many pods each example has.
	nodes = 4
)

// bed is a cluster as an operator's users have it: with the built-in Job controller, and Muster installed.
// Its pods run until a test ends them.
type bed struct {
	*rig.Bed
	operator    operator
	operatorPID int
}

func startBed(t *testing.T, o operator) *bed {
	b := &bed{Bed: rig.StartBed(t, binary("muster")), operator: o}
	// The garbage collector looks for new kinds only twice a minute, so all CRDs come before it starts.
	for _, file := range o.crdFiles(t) {
		b.CreateFile(t, file)
	}
	rig.Check(t, b.InstallCRDs(t.Context()))
	config := node.Config{Options: profile.Options{Simulation: &profile.Simulation{Duration: "forever"}}}
	rig.Check(t, b.StartNodes(t.Context(), node.Shapes(1, nodes, nil, nil), config, func(podlog.Line) {}))
	must(b.StartJobController(cluster.Builtin, b.Kubeconfig()))(t)
	b.Install(t)
	b.CreateFile(t, filepath.Join(examples, "queue.yaml"))
	b.operatorPID = rig.Start(t, b.Kubeconfig(), binary(o.program), o.flags...)
	return b
}

func (b *bed) wantAudit(t *testing.T) {
	history := must(b.Recorder.AwaitSettled(t.Context()))(t)
	found := audit.Judge(history)
	t.Log(audit.Report(history, found))
	matches := func(f audit.Finding, pattern string) bool { return regexp.MustCompile(pattern).MatchString(f.String()) }
	if !slices.EqualFunc(found, b.operator.findings, matches) || !history.End.Settled {
		t.Errorf("the run must settle, with the findings %q", b.operator.findings)
	}
}

func (b *bed) wantSilentOperator(t *testing.T) {
	if len(listeners(t, b.PIDs()[string(cluster.APIServer)])) == 0 {
		t.Error("not even the API server is found to listen")
	}
	if addresses := listeners(t, b.operatorPID); len(addresses) > 0 {
		t.Errorf("the operator listens on %v", addresses)
	}
}
