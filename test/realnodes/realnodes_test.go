//go:build realnodes && linux

package realnodes

import (
	"context"
	"testing"
)

// scenarios are scripts in testdata. Each can run alone, and leaves no pod of its own at work.
var scenarios = []struct {
	name  string
	nodes int
}{
	{name: "gang", nodes: 1},
	{name: "retry", nodes: 1},
	{name: "out-of-memory", nodes: 1},
	{name: "cannot-start", nodes: 1},
	{name: "preemption", nodes: 1},
	{name: "kubelet-restart", nodes: 1},
	{name: "killed-leader", nodes: 1},
	{name: "drain", nodes: 2},
	{name: "dead-node", nodes: 2},
}

// TestRealNodes always installs and audits. With -run RealNodes/NAME, it boots only the nodes that NAME needs.
func TestRealNodes(t *testing.T) {
	b := startBed(t)
	// In a whole run, the second node boots beside the first, and takes a replica and a part of the gang.
	t.Run("second-node", func(t *testing.T) { b.boot(t, 2) })
	b.needNodes(t, 1)
	b.play(t, "install")
	auditing, stopAudit := context.WithCancel(t.Context())
	defer stopAudit()
	b.startAudit(auditing, t)
	for _, scenario := range scenarios {
		passed := t.Run(scenario.name, func(t *testing.T) {
			b.needNodes(t, scenario.nodes)
			b.play(t, scenario.name)
		})
		if !passed {
			// What it has left behind would only make the others fail too.
			return
		}
	}
	b.wantCleanAudit(t)
	// The auditor's watches would complain of the CRDs that the purge deletes.
	stopAudit()
	t.Run("uninstall", func(t *testing.T) { b.play(t, "uninstall") })
}
