// Command chart draws the table of times that a benchmark prints, from standard input, as SVG.
package main

import (
	"bufio"
	"fmt"
	"html"
	"os"
	"slices"
	"strings"
)

const (
	width      = 760
	left       = 190
	longestBar = 400
	barHeight  = 17
	groupGap   = 14
)

var colours = []string{"#2a9d76", "#8a6fc4", "#9aa3af", "#c98a2c", "#4a86c5"}

func main() {
	var names []string
	var body strings.Builder
	y := groupGap
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		cells := strings.Split(strings.Trim(lines.Text(), "| "), " | ")
		if names == nil {
			names = cells[1:]
		} else if times := timesIn(cells[1:]); len(times) > 0 {
			drawGroup(&body, y, cells[0], names, times)
			y += len(times)*barHeight + groupGap
		}
	}
	fmt.Printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`, width, y, body.String())
}

// timesIn skips the cells that hold a ratio or memory.
func timesIn(cells []string) (times []float64) {
	for _, cell := range cells {
		var seconds float64
		_, err := fmt.Sscanf(cell, "%g s", &seconds)
		if err == nil && !strings.Contains(cell, "MiB") {
			times = append(times, seconds)
		}
	}
	return times
}

// drawGroup scales the bars to the slowest of the group.
func drawGroup(out *strings.Builder, top int, shape string, names []string, times []float64) {
	const (
		title = `<text x="%d" y="%d" text-anchor="end" font-weight="bold">%s</text>` + "\n"
		bar   = `<rect x="%d" y="%d" width="%.1f" height="%d" fill="%s"/>`
		label = `<text x="%.0f" y="%d">%s, %g s</text>` + "\n"
	)
	fmt.Fprintf(out, title, left-10, top+12, html.EscapeString(shape))
	for i, seconds := range times {
		y := top + i*barHeight
		length := longestBar * seconds / slices.Max(times)
		fmt.Fprintf(out, bar, left, y, length, barHeight-2, colours[i%len(colours)])
		fmt.Fprintf(out, label, left+length+6, y+12, html.EscapeString(names[i]), seconds)
	}
}
