package podlog

import (
	"context"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// overlap is how far back a read starts. A runtime stamps the lines of standard output and standard error before it
// merges them, so a later line of the log can have an earlier time.
const overlap = 5 * time.Second

// Cursor is a place in the output of a container, over all its runs. Each read delivers only what lies after it.
// Its zero value is at the start.
//
// Lines can share a time, so the place is counted from an anchor: the first line that had the latest time so far.
type Cursor struct {
	anchor stamped
	// passed counts the lines from the anchor on.
	passed int
	// rest is the end of the latest read, if that had no line break. Only the next read can tell whether it is whole.
	rest stamped
}

// stamped is a line with the time at which its runtime took it in.
type stamped struct {
	at   time.Time
	text string
}

func (s stamped) equal(other stamped) bool { return s.at.Equal(other.at) && s.text == other.text }

// Read delivers a container's output from the API server, and reports whether it had anything new.
func (c *Cursor) Read(
	ctx context.Context,
	client kubernetes.Interface,
	source Source,
	options corev1.PodLogOptions,
	deliver func(Line),
) (news bool, err error) {
	options.Timestamps = true
	if !c.anchor.at.IsZero() {
		options.SinceTime = &metav1.Time{Time: c.anchor.at.Add(-overlap)}
	}
	err = stream(ctx, client, source, options, func(body io.Reader) (err error) {
		news, err = c.advance(body, func(text string) { deliver(Line{Source: source, Text: text}) })
		return err
	})
	return news, err
}

// Flush delivers a last line that has no line break. It is for a run that can write no more.
func (c *Cursor) Flush(source Source, deliver func(Line)) {
	if c.rest.text != "" {
		deliver(Line{Source: source, Text: c.rest.text})
		c.pass(c.rest)
	}
	c.rest = stamped{}
}

func (c *Cursor) advance(body io.Reader, deliver func(text string)) (news bool, err error) {
	seen := replay{anchor: c.anchor, passed: c.passed, left: c.passed}
	if c.passed == 0 {
		seen.first = c.rest.at
	}
	var line stamped
	continued := false
	err = scan(body, func(text string, end ending) {
		hasTime := line.parse(text, continued)
		continued = end == tooLong
		switch {
		case end == cutOff && !hasTime && !c.anchor.at.IsZero():
			// This is a part of a time, or the kubelet's word that it no longer has the container.
			return
		case seen.skips(line):
			return
		case end == cutOff:
			news = news || !line.equal(c.rest)
			c.rest = line
		default:
			news = true
			c.rest = stamped{}
			c.pass(line)
			deliver(line.text)
		}
	})
	return news, err
}

// parse leaves the time as it is unless the text has one. The later pieces of a long line have that of the first.
func (s *stamped) parse(text string, continued bool) (hasTime bool) {
	s.text = text
	if continued {
		return true
	}
	prefix, after, found := strings.Cut(text, " ")
	at, err := time.Parse(time.RFC3339Nano, prefix)
	if !found || err != nil {
		return false
	}
	*s = stamped{at: at, text: after}
	return true
}

func (c *Cursor) pass(line stamped) {
	if c.passed == 0 || line.at.After(c.anchor.at) {
		c.anchor = line
		c.passed = 0
	}
	c.passed++
}

// replay is the part of a read that was delivered before.
type replay struct {
	anchor stamped
	// left is less than passed once the anchor has come.
	passed, left int
	// first stands in for the anchor after a tail that had no whole line.
	first time.Time
}

func (r *replay) skips(line stamped) bool {
	if line.at.Before(r.first) {
		return true
	}
	r.first = time.Time{}
	// A later time ends the search for an anchor that has been rotated away, or was in an earlier run.
	if r.left == 0 || line.at.After(r.anchor.at) {
		r.left = 0
		return false
	}
	if r.left < r.passed || line.equal(r.anchor) {
		r.left--
	}
	return true
}
