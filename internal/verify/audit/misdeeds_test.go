package audit_test

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/test/script"
)

func load(t *testing.T, pattern string) []script.Scenario {
	scenarios, err := script.Load(pattern)
	if err != nil {
		t.Fatal(err)
	}
	return scenarios
}

// named returns the finding that a misdeed's name asks for. Scripts for the same finding differ after " | ".
func named(t *testing.T, name string, found []audit.Finding) audit.Finding {
	want, _, _ := strings.Cut(name, " | ")
	i := slices.IndexFunc(found, func(f audit.Finding) bool { return string(f.Rule)+": "+f.Message == want })
	if i < 0 {
		t.Fatalf("want %s, and the auditor found %v", want, found)
	}
	return found[i]
}

func breaksSafety(f audit.Finding) bool { return f.Broken() && !f.OfLiveness() }

func TestEachMisdeedIsFoundAlsoInASavedHistory(t *testing.T) {
	for _, scenario := range load(t, "testdata/misdeeds/*.txt") {
		t.Run(scenario.Name, func(t *testing.T) {
			h := play(t, scenario.Lines)
			found := audit.Judge(h)
			if finding := named(
				t,
				scenario.Name,
				found,
			); !finding.Broken() &&
				slices.ContainsFunc(found, breaksSafety) {
				t.Errorf("an inherent limit was also taken for a broken promise: %v", found)
			}
			loaded := saveAndLoad(t, h)
			want := audit.Report(h, found)
			if got := audit.Report(loaded, audit.Judge(loaded)); got != want {
				t.Errorf("the saved history gives:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}

// saveAndLoad gives the file a byte order mark and CRLF, as an editor on Windows would.
func saveAndLoad(t *testing.T, h *audit.History) *audit.History {
	var file bytes.Buffer
	if err := h.Save(&file); err != nil {
		t.Fatal(err)
	}
	loaded, err := audit.Load(strings.NewReader("\ufeff" + strings.ReplaceAll(file.String(), "\n", "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func TestWhatTheHistoryJustifiesIsNoFinding(t *testing.T) {
	for _, scenario := range load(t, "testdata/justified.txt") {
		t.Run(scenario.Name, func(t *testing.T) {
			h := play(t, scenario.Lines)
			h.End.Settled = false
			if found := audit.Judge(h); len(found) > 0 {
				t.Errorf("the auditor found %v", found)
			}
		})
	}
}

func TestAGangMayWaitForWhatOthersHoldBack(t *testing.T) {
	for _, scenario := range load(t, "testdata/held.txt") {
		t.Run(scenario.Name, func(t *testing.T) {
			if found := audit.Judge(play(t, scenario.Lines)); len(found) > 0 {
				t.Errorf("the auditor found %v", found)
			}
		})
	}
}

func TestEveryCheckHasAMisdeed(t *testing.T) {
	fired := map[string]bool{}
	for _, scenario := range load(t, "testdata/misdeeds/*.txt") {
		fired[named(t, scenario.Name, audit.Judge(play(t, scenario.Lines))).Check] = true
	}
	checks := checksInSource(t)
	for format, position := range checks {
		if !fired[format] {
			t.Errorf("%s: no script in testdata/misdeeds is named after %q", position, format)
		}
	}
	for format := range fired {
		if _, known := checks[format]; !known {
			t.Errorf("the search of the source has missed the check %q", format)
		}
	}
	t.Logf("%d checks", len(checks))
}

// checksInSource finds the calls whose first argument is a constant of the type Rule, by their formats.
func checksInSource(t *testing.T) map[string]token.Position {
	positions := token.NewFileSet()
	rules := map[string]bool{}
	var calls []*ast.CallExpr
	names, _ := filepath.Glob("*.go")
	isTest := func(name string) bool { return strings.HasSuffix(name, "_test.go") }
	for _, name := range slices.DeleteFunc(names, isTest) {
		file, err := parser.ParseFile(positions, name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if spec, is := node.(*ast.ValueSpec); is && spec.Type != nil && types.ExprString(spec.Type) == "Rule" {
				rules[spec.Names[0].Name] = true
			}
			if call, is := node.(*ast.CallExpr); is && len(call.Args) > 1 {
				calls = append(calls, call)
			}
		}
	}
	checks := map[string]token.Position{}
	for _, call := range calls {
		if !rules[types.ExprString(call.Args[0])] {
			continue
		}
		position := positions.Position(call.Pos())
		format, err := strconv.Unquote(types.ExprString(call.Args[1]))
		if _, taken := checks[format]; err != nil || taken {
			t.Errorf("%s: the format must be a literal that no other check uses", position)
		}
		checks[format] = position
	}
	return checks
}

// The first release let a child exceed its parent's capability, and its histories have no namespaces.
func TestAHistoryOfTheFirstReleaseIsJudgedWithoutATree(t *testing.T) {
	for limited, want := range map[string]bool{"top": false, "q": true} {
		h := play(t, script.ParseAll(`
node n1 2
user queue top
user queue q {parent: top}
user edit Queue/`+limited+` {capability: {cpu: 1}}
wait 1m
gang g
gang h
place g n1
place h n1`))
		h.Writes = slices.DeleteFunc(h.Writes, func(w *audit.Write) bool { return w.Resource.Kind == "Namespace" })
		if found := audit.Judge(h); slices.ContainsFunc(found, breaksSafety) != want {
			t.Errorf("with a capability on %s, the auditor found %v", limited, found)
		}
	}
}
