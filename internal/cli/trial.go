package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"

	"muster.dev/muster/internal/access"
	"muster.dev/muster/internal/client/timeline"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/podlog"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/internal/verify/faults"
)

// trial is a job controller behind the fault proxy, with an auditor on the API server.
type trial struct {
	flags    *trialFlags
	local    *cluster.Cluster
	which    cluster.JobController
	proxy    *faults.Proxy
	recorder *audit.Recorder
	logs     podlog.Tails
	// running outlasts Ctrl-C, which is how a trial under "muster up" gets to its verdict.
	running context.Context
	stop    context.CancelFunc

	mu         sync.Mutex
	controller *cluster.Process
}

func startTrial(flags *trialFlags, local *cluster.Cluster, which cluster.JobController) (*trial, error) {
	t := &trial{flags: flags, local: local, which: which}
	t.running, t.stop = local.WhileRunning(context.Background())
	api, err := restapi.New(local.Config, "audit")
	if err != nil {
		return nil, err
	}
	t.recorder, err = audit.Record(t.running, api.Client)
	if err != nil {
		return nil, err
	}
	if err := t.startProxy(); err != nil {
		return nil, err
	}
	if which == cluster.None {
		return t, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.controller, err = local.StartJobController(which, t.kubeconfig())
	return t, err
}

// startProxy also writes the kubeconfig that leads through the proxy.
func (t *trial) startProxy() (err error) {
	t.proxy, err = faults.Start(t.local.Config, faults.Options{
		Mix:      t.flags.mix,
		Seed:     t.flags.seed,
		OnCrash:  t.crash,
		OnCreate: t.recorder.NoteCreate,
		OnDelete: t.recorder.NoteDelete,
		OnFault:  func(fault faults.Name, request string) { t.recorder.NoteFault(string(fault), request) },
	})
	if err != nil {
		return err
	}
	return access.WriteKubeconfig(t.proxy.Config, t.kubeconfig())
}

func (t *trial) kubeconfig() string { return t.local.Path("proxy-kubeconfig") }

func (t *trial) crash() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.controller == nil {
		return
	}
	t.controller.Kill()
	var err error
	t.controller, err = t.local.StartJobController(t.which, t.kubeconfig())
	if err != nil {
		t.local.Fail(fmt.Errorf("restart the controller after a crash: %w", err))
	}
}

// end stops the faults and returns the history. With settle, the controller first gets time to finish.
func (t *trial) end(settle bool) (*audit.History, error) {
	defer t.stop()
	defer t.proxy.Stop()
	t.proxy.Calm()
	// A crash that is under way must not start a controller on a cluster that is stopping.
	t.mu.Lock()
	t.controller = nil
	t.mu.Unlock()
	if settle {
		return t.recorder.AwaitSettled(t.running)
	}
	return t.recorder.History(t.running)
}

// judge reports on a history and saves it. It returns an exitError if a promise was broken.
func (t *trial) judge(history *audit.History, notice func(string, ...any)) error {
	history.Logs = t.logs.All()
	report, verdict := judge(history)
	notice("%s", report)
	return cmp.Or(
		save(t.flags.history, history.Save),
		save(t.flags.report, func(w io.Writer) error { return timeline.Write(w, history) }),
		verdict,
	)
}
