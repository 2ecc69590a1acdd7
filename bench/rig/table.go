package rig

import (
	"fmt"
	"strings"
)

// PrintHeader starts a Markdown table on standard output.
func PrintHeader(cells ...string) {
	PrintRow(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

// PrintRow adds to that table.
func PrintRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }
