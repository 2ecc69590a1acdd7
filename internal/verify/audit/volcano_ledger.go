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

// volcanoLedger is what a Volcano Job stores before it acts, where its status follows only later.
type volcanoLedger struct {
	Verdict *struct{} `json:"verdict"`
	// Base is the attempt of the slots that have none of their own.
	Base  int `json:"base"`
	Tasks map[string]struct {
		Attempts map[int]int `json:"attempts"`
	} `json:"tasks"`
}

// readVolcanoLedger returns nil for an annotation that is missing or damaged.
func readVolcanoLedger(annotation string) *volcanoLedger {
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
	var ledger volcanoLedger
	if json.NewDecoder(state).Decode(&ledger) != nil {
		return nil
	}
	return &ledger
}

func (l *volcanoLedger) attempt(task string, index int) int {
	if own, has := l.Tasks[task].Attempts[index]; has {
		return own
	}
	return l.Base
}
