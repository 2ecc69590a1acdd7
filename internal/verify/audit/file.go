package audit

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/podlog"
)

const (
	fileFormat  = "muster-history"
	fileVersion = 1
	// maxLineLength is several times the largest object that an API server stores.
	maxLineLength = 16 << 20
)

// line is one line of a history file. The first has the format and version, and each other one field.
type line struct {
	Format  string       `json:"format,omitempty"`
	Version int          `json:"version,omitempty"`
	Write   *storedWrite `json:"write,omitempty"`
	Fault   *Fault       `json:"fault,omitempty"`
	Log     *podlog.Tail `json:"log,omitempty"`
	End     *End         `json:"end,omitempty"`
}

type storedWrite struct {
	At           time.Time       `json:"at"`
	Change       Change          `json:"change"`
	Resource     string          `json:"resource"`
	ByController bool            `json:"byController,omitempty"`
	Sent         time.Time       `json:"sent,omitzero"`
	Object       json.RawMessage `json:"object"`
}

// Save writes the history as JSON lines.
func (h *History) Save(to io.Writer) error {
	buffered := bufio.NewWriter(to)
	encoder := json.NewEncoder(buffered)
	// The buffer keeps its first error for Flush.
	_ = encoder.Encode(line{Format: fileFormat, Version: fileVersion})
	for _, w := range h.Writes {
		object, err := json.Marshal(w.Object)
		if err != nil {
			return err
		}
		stored := &storedWrite{
			At:           w.At,
			Change:       w.Change,
			Resource:     w.Resource.GroupResource().String(),
			ByController: w.ByController,
			Sent:         w.Sent,
			Object:       object,
		}
		_ = encoder.Encode(line{Write: stored})
	}
	for _, fault := range h.Faults {
		_ = encoder.Encode(line{Fault: &fault})
	}
	for _, log := range h.Logs {
		_ = encoder.Encode(line{Log: &log})
	}
	_ = encoder.Encode(line{End: &h.End})
	return buffered.Flush()
}

// Load reads what Save wrote.
func Load(from io.Reader) (*History, error) {
	scanner := bufio.NewScanner(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(nil, maxLineLength)
	var header line
	if !scanner.Scan() || json.Unmarshal(scanner.Bytes(), &header) != nil || header.Format != fileFormat {
		return nil, errors.Join(errors.New("line 1: this is not a history saved by --history"), scanner.Err())
	}
	if header.Version > fileVersion {
		return nil, fmt.Errorf(
			"line 1: the history has version %d, which needs a later release of Muster",
			header.Version,
		)
	}
	h := &History{}
	number := 1
	ended := false
	for scanner.Scan() {
		number++
		text := bytes.TrimSpace(scanner.Bytes())
		if len(text) == 0 {
			continue
		}
		if ended {
			return nil, fmt.Errorf("line %d: there is more after the end", number)
		}
		var err error
		ended, err = h.takeIn(text)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if ended && scanner.Err() == nil {
		h.inferSent()
		return h, nil
	}
	return nil, errors.Join(fmt.Errorf("line %d: the history is cut off after this line", number), scanner.Err())
}

func (h *History) takeIn(text []byte) (ended bool, err error) {
	var l line
	switch err := json.Unmarshal(text, &l); {
	case err != nil:
		return false, err
	case l.Write != nil:
		return false, h.takeInWrite(l.Write)
	case l.Fault != nil:
		h.Faults = append(h.Faults, *l.Fault)
	case l.Log != nil:
		h.Logs = append(h.Logs, *l.Log)
	case l.End != nil:
		h.End = *l.End
	default:
		return false, errors.New("this is neither a write, a fault, a log nor the end")
	}
	return l.End != nil, nil
}

func (h *History) takeInWrite(stored *storedWrite) error {
	isNamed := func(r *plan.Resource) bool { return r.GroupResource().String() == stored.Resource }
	i := slices.IndexFunc(Resources, isNamed)
	if i < 0 {
		return fmt.Errorf("this release does not audit %q", stored.Resource)
	}
	if !slices.Contains([]Change{Listed, Added, Modified, Removed}, stored.Change) {
		return fmt.Errorf("%q is not a change", stored.Change)
	}
	w := &Write{
		At:           stored.At,
		Change:       stored.Change,
		Resource:     Resources[i],
		Object:       Resources[i].New(),
		ByController: stored.ByController,
		Sent:         stored.Sent,
	}
	h.Writes = append(h.Writes, w)
	return json.Unmarshal(stored.Object, w.Object)
}
