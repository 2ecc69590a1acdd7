package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/internal/terminal"
)

// format is the value of --output. It is empty for text.
type format struct {
	name    string
	choices []string
}

func (f *format) addTo(cmd *cobra.Command, choices ...string) {
	f.choices = choices
	cmd.Flags().VarP(f, "output", "o", "one of: "+strings.Join(choices, ", "))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func (f *format) String() string { return f.name }

func (*format) Type() string { return "format" }

func (f *format) Set(name string) error {
	f.name = name
	if !slices.Contains(f.choices, name) {
		return fmt.Errorf("it must be one of: %s", strings.Join(f.choices, ", "))
	}
	return nil
}

func (f *format) structured() bool { return f.name == "json" || f.name == "yaml" }

// print writes either the value or the tables.
func (f *format) print(w io.Writer, value any, tables ...table) error {
	var data []byte
	var err error
	switch f.name {
	case "json":
		data, err = json.MarshalIndent(value, "", "    ")
		data = append(data, '\n')
	case "yaml":
		data, err = yaml.Marshal(value)
	default:
		var texts []string
		for _, t := range tables {
			texts = append(texts, t.String())
		}
		data = []byte(strings.Join(texts, "\n"))
	}
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// table has its heading in the first row.
type table [][]string

func (t *table) add(cells ...any) {
	var row []string
	for _, cell := range cells {
		row = append(row, fmt.Sprint(cell))
	}
	*t = append(*t, row)
}

// without drops the columns that have these headings.
func (t table) without(headings ...string) table {
	kept := make(table, len(t))
	for i, row := range t {
		for column, cell := range row {
			if !slices.Contains(headings, t[0][column]) {
				kept[i] = append(kept[i], cell)
			}
		}
	}
	return kept
}

// trailingSpace is the padding of blank cells at the end of a row.
var trailingSpace = regexp.MustCompile(`(?m) +$`)

func (t table) String() string {
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	for _, row := range t {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.ReplaceAll(terminal.Plain(cell), "\t", " ")
			if cell == "" {
				cells[i] = "-"
			}
		}
		_, _ = fmt.Fprintln(aligned, strings.Join(cells, "\t"))
	}
	_ = aligned.Flush()
	return trailingSpace.ReplaceAllString(text.String(), "")
}

// listOf returns a v1 List, as kubectl prints it.
func listOf(objects []*unstructured.Unstructured) map[string]any {
	items := []*unstructured.Unstructured{}
	for _, obj := range objects {
		obj = obj.DeepCopy()
		obj.SetManagedFields(nil)
		items = append(items, obj)
	}
	return map[string]any{"apiVersion": "v1", "kind": "List", "items": items}
}

func age(since time.Time) string { return duration.HumanDuration(time.Since(since)) }

// sayTo returns a function that prints a line.
func sayTo(w io.Writer) func(format string, args ...any) {
	return func(format string, args ...any) { _, _ = fmt.Fprintln(w, terminal.Plain(fmt.Sprintf(format, args...))) }
}
