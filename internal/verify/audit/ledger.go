package audit

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"io"
)

const (
	ledgerAnnotation = "muster.dev/ledger"
	// maxLedgerSize bounds what an edited annotation can inflate to.
	maxLedgerSize = 8 << 20
)

// readLedger returns nil for an annotation that is missing or damaged.
func readLedger[T any](annotation string) *T {
	var envelope struct {
		State    json.RawMessage `json:"state"`
		Deflated []byte          `json:"deflated"`
	}
	if json.Unmarshal([]byte(annotation), &envelope) != nil {
		return nil
	}
	var state io.Reader = bytes.NewReader(envelope.State)
	if envelope.Deflated != nil {
		state = io.LimitReader(flate.NewReader(bytes.NewReader(envelope.Deflated)), maxLedgerSize)
	}
	var ledger T
	if json.NewDecoder(state).Decode(&ledger) != nil {
		return nil
	}
	return &ledger
}
