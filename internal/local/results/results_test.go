package results

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// saveAfter runs a script beside the folder "in" of results, saves those in "out", and returns what was said.
func saveAfter(t *testing.T, script string) (string, error) {
	t.Chdir(t.TempDir())
	if output, err := exec.Command("sh", "-ec", "umask 077; "+script).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	var notices strings.Builder
	err := save("in", "out", &notices)
	return notices.String(), err
}

// wantFiles compares all but the folders below "out".
func wantFiles(t *testing.T, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	err := filepath.WalkDir("out", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if destination, err := os.Readlink(path); err == nil {
			got[path] = "-> " + destination
			return nil
		}
		data, err := os.ReadFile(path)
		info, _ := entry.Info()
		got[path] = fmt.Sprint(info.Mode(), " ", strings.TrimSpace(string(data)))
		return err
	})
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestOnlyWhatIsWithinTheClaimIsSaved(t *testing.T) {
	notices, err := saveAfter(t, `echo private > secret; mkdir -p in/ci/data/1/run; cd in/ci/data/1
		echo passed > run/report; chmod 400 run/report; echo id > tool; chmod 4700 tool; mkfifo pipe
		ln -s run/report latest; ln -s gone dangling; ln -s .. run/top
		ln -s "$OLDPWD/secret" absolute; ln -s ../../../../secret climbing; ln -s run/top/.. chained`)
	if err != nil {
		t.Fatal(err)
	}
	wantFiles(t, map[string]string{
		"out/ci/data/run/report": "-rw------- passed",
		"out/ci/data/tool":       "-rwx------ id",
		"out/ci/data/latest":     "-> run/report",
		"out/ci/data/dangling":   "-> gone",
		"out/ci/data/run/top":    "-> ..",
	})
	for _, name := range []string{"pipe", "absolute", "climbing", "chained"} {
		if !strings.Contains(notices, fmt.Sprintf("Left out %q", name)) {
			t.Errorf("nothing is said of %s:\n%s", name, notices)
		}
	}
}

func TestEarlierResultsAreMovedAside(t *testing.T) {
	notices, err := saveAfter(t, `mkdir -p out/ci/data out/ci/data.~1~ in/ci/data/a in/ci/data/b
		echo oldest > out/ci/data.~1~/report; echo old > out/ci/data/report
		echo deleted claim > in/ci/data/b/report; touch -t 200001010000 in/ci/data/b; echo new > in/ci/data/a/report`)
	if err != nil || !strings.Contains(notices, "Moved the earlier out/ci/data to out/ci/data.~2~\n") {
		t.Error(notices, err)
	}
	wantFiles(t, map[string]string{
		"out/ci/data.~1~/report": "-rw------- oldest",
		"out/ci/data.~2~/report": "-rw------- old",
		"out/ci/data.~3~/report": "-rw------- deleted claim",
		"out/ci/data/report":     "-rw------- new",
	})
}

func TestOneFailureSparesTheOtherClaims(t *testing.T) {
	_, err := saveAfter(t, `mkdir -p out in/a/data/1 in/b/data/1; echo mine > out/a; echo kept > in/b/data/1/report`)
	if !strings.HasPrefix(fmt.Sprint(err), "claim a/data: ") {
		t.Errorf("got %v", err)
	}
	wantFiles(t, map[string]string{"out/a": "-rw------- mine", "out/b/data/report": "-rw------- kept"})
}
