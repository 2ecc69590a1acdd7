package timeline

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"

	"muster.dev/muster/internal/client/forecast"
	"muster.dev/muster/internal/verify/audit"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed text.js
	textScript string
	//go:embed filter.js
	filterScript string
	//go:embed draw.js
	drawScript string
	//go:embed use.js
	useScript string
	//go:embed details.js
	detailsScript string
	//go:embed page.js
	pageScript string

	// The page's own script is last, because it is the one that starts to draw.
	script = "'use strict';\n" + textScript + filterScript + drawScript + useScript + detailsScript + pageScript
)

// Write writes the page of a history.
func Write(w io.Writer, h *audit.History) error { return from(h).write(w) }

// WriteReplay writes the page of a replay, which also has a chart of use by queue.
func WriteReplay(w io.Writer, r *forecast.Replay) error { return fromReplay(r).write(w) }

// write gives the page a policy that lets only its own script and style run, and nothing be fetched.
func (t *timeline) write(w io.Writer) error {
	return template.Must(template.New("page").Parse(markup)).Execute(w, map[string]any{
		"Policy": fmt.Sprintf("default-src 'none'; style-src %s; script-src %s", hash(style), hash(script)),
		"Style":  template.CSS(style),
		"Script": template.JS(script),
		"Data":   t,
	})
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
