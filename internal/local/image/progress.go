package image

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/docker/go-units"
)

// Display is where a store tells the user what it does.
type Display interface {
	Notice(format string, args ...any)
	// ShowBars replaces the lines that show work in progress.
	ShowBars(lines []string)
}

// step is how far a layer has come.
type step string

const (
	waitingStep     step = "waiting"
	downloadingStep step = "downloading"
	downloadedStep  step = "downloaded"
	unpackingStep   step = "unpacking"
)

const redrawInterval = 100 * time.Millisecond

// progress has a bar for each layer that is being added, of whichever image.
type progress struct {
	display Display

	mu    sync.Mutex
	bars  []*bar
	drawn time.Time
}

type bar struct {
	owner       *progress
	title       string
	step        step
	done, total int64
}

func (p *progress) add(title string, total int64) *bar {
	p.mu.Lock()
	defer p.mu.Unlock()
	b := &bar{owner: p, title: title, step: waitingStep, total: total}
	p.bars = append(p.bars, b)
	return b
}

func (p *progress) draw() {
	var lines []string
	for _, b := range p.bars {
		lines = append(lines, b.String())
	}
	p.display.ShowBars(lines)
	p.drawn = time.Now()
}

func (b *bar) enter(next step) {
	b.owner.mu.Lock()
	defer b.owner.mu.Unlock()
	b.step = next
	if next == downloadingStep {
		b.done = 0
	}
	b.owner.draw()
}

func (b *bar) advance(bytes int) {
	b.owner.mu.Lock()
	defer b.owner.mu.Unlock()
	b.done += int64(bytes)
	if time.Since(b.owner.drawn) > redrawInterval {
		b.owner.draw()
	}
}

func (b *bar) remove() {
	b.owner.mu.Lock()
	defer b.owner.mu.Unlock()
	b.owner.bars = slices.DeleteFunc(b.owner.bars, func(other *bar) bool { return other == b })
	b.owner.draw()
}

func (b *bar) String() string {
	const width = 20
	filled := min(width, width*b.done/max(b.total, 1))
	gauge := strings.Repeat("=", int(filled))
	return fmt.Sprintf("[%-*s] %8s %-11s %s", width, gauge, units.HumanSize(float64(b.total)), b.step, b.title)
}
