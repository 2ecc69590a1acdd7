package e2e

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestCommands(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata/cli")
}

func runScripts(t *testing.T, dir string) {
	root := must(filepath.Abs("../.."))(t)
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", root)
			env.Setenv("EXAMPLES", filepath.Join(root, "examples"))
			env.Setenv("KUBECACHEDIR", filepath.Join(env.WorkDir, ".kube"))
			env.Values[scriptTest{}] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":    exits,
			"empty":    empty,
			"isolated": isolated,
			"up":       up,
			"until":    until,
			"each":     each,
			"plugin":   plugin,

			"restarting-kubelet": restartingKubelet,
		},
	})
}

type scriptTest struct{}

// exits is "exits CODE PROGRAM ARGS…".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, is := errors.AsType[*exec.ExitError](err); is {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("the exit code is %d, want %s", got, args[0])
	}
}

// each is "each CODE PATTERN COMMAND,… ARGS…". Every one of muster's commands must exit so, with such an error.
func each(ts *testscript.TestScript, _ bool, args []string) {
	for command := range strings.SplitSeq(args[2], ",") {
		exits(ts, false, append([]string{args[0], "muster", command}, args[3:]...))
		ts.Check(matchAll(ts.ReadFile("stderr"), args[1:2]))
	}
}

// plugin makes muster a plugin of kubectl.
func plugin(ts *testscript.TestScript, _ bool, _ []string) {
	muster, err := exec.LookPath("muster")
	ts.Check(err)
	ts.Check(os.Symlink(muster, ts.MkAbs("kubectl-muster")))
	ts.Check(os.Symlink(muster, ts.MkAbs("kubectl_complete-muster")))
	ts.Setenv("PATH", ts.Getenv("PATH")+":"+ts.MkAbs("."))
}

// empty is "empty FOLDER".
func empty(ts *testscript.TestScript, _ bool, args []string) {
	if entries, err := os.ReadDir(ts.MkAbs(args[0])); err != nil || len(entries) > 0 {
		ts.Fatalf("%s has %v (%v)", args[0], entries, err)
	}
}

// isolated skips the rest of a script on a machine that cannot isolate pods.
func isolated(ts *testscript.TestScript, _ bool, _ []string) {
	needIsolation(ts.Value(scriptTest{}).(testscript.T))
}

// up is "up FLAGS…", and points KUBECONFIG at a cluster that lasts as long as the script.
func up(ts *testscript.TestScript, _ bool, args []string) {
	cmd := exec.Command("muster", append([]string{"up"}, args...)...)
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+ts.Getenv("XDG_CACHE_HOME"), "DOCKER_CONFIG="+ts.MkAbs("."))
	output, err := cmd.StdoutPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	ts.Defer(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
	})
	line, err := bufio.NewReader(output).ReadString('\n')
	ts.Check(err)
	ts.Setenv("KUBECONFIG", strings.Trim(strings.TrimPrefix(line, "export KUBECONFIG="), "'\n"))
}

// until is "until PATTERN PROGRAM ARGS…", and repeats the program until its output matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	ts.Check(eventually(context.Background(), func() error {
		err := ts.Exec(args[1], args[2:]...)
		if !pattern.MatchString(ts.ReadFile("stdout")) {
			return errors.Join(fmt.Errorf("the output never matched %s", pattern), err)
		}
		return nil
	}))
}
