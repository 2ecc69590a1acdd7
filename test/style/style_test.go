// Package style checks the habits of CONTRIBUTING.md that golangci-lint has no rule for.
package style

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"
)

func TestSourceKeepsTheHabits(t *testing.T) {
	root := os.DirFS("../..")
	err := fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.Contains(name, "zz_generated") {
			return err
		}
		source, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		for _, complaint := range complaintsAbout(t, name, string(source)) {
			t.Error(complaint)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachHabitIsChecked(t *testing.T) {
	for body, want := range map[string]string{
		"if a = 1; a > 0 {}":           sideEffect,
		"if a {} else if f(); a {}":    sideEffect,
		"switch a++; {}":               sideEffect,
		"a, b = 1, 2":                  twoActions,
		"switch { case a: default: }":  emptyCase,
		"go f()":                       goroutine,
		"a, b = b, a":                  "",
		"if a, ok := f(); ok { g(a) }": "",
		"switch a { case 1: case 2: }": "",
	} {
		got := complaintsAbout(t, "internal/kinds/x.go", "package x; func _() {"+body+"}")
		if (len(got) == 0) != (want == "") || !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

const (
	sideEffect = "a condition only tests: move the statement to a line of its own"
	twoActions = "one action on a line: split the assignment"
	emptyCase  = "an empty case is no control flow: return early, or invert the condition"
	goroutine  = "a decision starts no goroutine"
)

func complaintsAbout(t *testing.T, name, source string) (complaints []string) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, name, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	ast.Inspect(file, func(node ast.Node) bool {
		if complaint := complaintAbout(node, name); complaint != "" {
			complaints = append(complaints, fmt.Sprintf("%s: %s", files.Position(node.Pos()), complaint))
		}
		return true
	})
	return complaints
}

func complaintAbout(node ast.Node, file string) string {
	switch node := node.(type) {
	case *ast.IfStmt:
		if acts(node.Init) {
			return sideEffect
		}
	case *ast.SwitchStmt:
		if acts(node.Init) {
			return sideEffect
		}
		if node.Tag == nil && hasEmptyCase(node) {
			return emptyCase
		}
	case *ast.AssignStmt:
		if len(node.Rhs) > 1 && !isSwap(node) {
			return twoActions
		}
	case *ast.GoStmt:
		if decides(file) {
			return goroutine
		}
	}
	return ""
}

// acts allows the declaration of what the condition tests.
func acts(init ast.Stmt) bool {
	assignment, assigns := init.(*ast.AssignStmt)
	return init != nil && (!assigns || assignment.Tok != token.DEFINE)
}

func hasEmptyCase(statement *ast.SwitchStmt) bool {
	for _, clause := range statement.Body.List {
		if len(clause.(*ast.CaseClause).Body) == 0 {
			return true
		}
	}
	return false
}

func isSwap(a *ast.AssignStmt) bool {
	text := types.ExprString
	return len(a.Lhs) == 2 && text(a.Lhs[0]) == text(a.Rhs[1]) && text(a.Lhs[1]) == text(a.Rhs[0])
}

func decides(file string) bool {
	inFolder := strings.HasPrefix(file, "internal/kinds/") || strings.HasPrefix(file, "internal/schedule/")
	return inFolder && !strings.HasSuffix(file, "_test.go")
}
