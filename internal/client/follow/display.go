package follow

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"muster.dev/muster/internal/podlog"
	"muster.dev/muster/internal/terminal"
)

// Display is all that a run prints: pods' output on one stream, and progress on another.
// On a terminal, the progress bars stay below everything else.
type Display struct {
	output, progress io.Writer
	outputIsTerminal bool
	live             bool
	logDir           podlog.Dir
	tails            podlog.Tails

	mu    sync.Mutex
	bars  []string
	drawn int
}

// NewDisplay returns a display that also saves pods' output under logDir, unless that is empty.
func NewDisplay(output, progress io.Writer, logDir podlog.Dir) *Display {
	d := &Display{output: output, progress: progress, logDir: logDir}
	_, _, d.outputIsTerminal = terminal.Size(output)
	columns, _, isTerminal := terminal.Size(progress)
	d.live = isTerminal && columns > 0 && os.Getenv("TERM") != "dumb"
	return d
}

// Output prints a line of a pod. Into a file or pipe, the line goes byte for byte.
func (d *Display) Output(line podlog.Line) {
	d.Save(line)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tails.Add(line)
	prefix := line.Pod
	text := line.Text
	if !line.Alone {
		prefix += "/" + line.Container
	}
	if d.outputIsTerminal {
		text = terminal.Plain(text)
	}
	// The next review draws the bars again, which spares a busy pod a redraw for each line.
	d.erase()
	_, _ = io.WriteString(d.output, "["+prefix+"] "+text+"\n")
}

// Save only saves a line of a pod.
func (d *Display) Save(line podlog.Line) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.logDir != "" {
		if err := d.logDir.Append(line); err != nil {
			d.logDir = ""
			d.say("Cannot save pods' output any more: " + err.Error())
		}
	}
}

// Notice prints a message of Muster's own.
func (d *Display) Notice(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.say(fmt.Sprintf(format, args...))
}

func (d *Display) say(message string) {
	d.erase()
	_, _ = io.WriteString(d.progress, terminal.PlainLines(message)+"\n")
}

// Write prints the logs of components without tearing the bars.
func (d *Display) Write(data []byte) (int, error) {
	d.Notice("%s", strings.TrimSuffix(string(data), "\n"))
	return len(data), nil
}

func (d *Display) erase() {
	if d.drawn > 0 {
		_, _ = fmt.Fprintf(d.progress, "\r\x1b[%dA\x1b[J", d.drawn)
		d.drawn = 0
	}
}

func (d *Display) setBars(bars []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.live || (d.drawn > 0 && slices.Equal(bars, d.bars)) {
		return
	}
	d.erase()
	d.bars = bars
	// A bar that wrapped or scrolled away could not be erased.
	columns, rows, _ := terminal.Size(d.progress)
	if most := max(rows/2, 1); len(bars) > most {
		bars = append(slices.Clone(bars[:most-1]), fmt.Sprintf("and %d more", len(bars)-most+1))
	}
	for _, bar := range bars {
		runes := []rune(bar)
		_, _ = io.WriteString(d.progress, string(runes[:min(len(runes), max(columns-1, 0))])+"\n")
	}
	d.drawn = len(bars)
}
