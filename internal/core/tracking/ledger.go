package tracking

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/plan"
)

const (
	// LedgerAnnotation holds what a job's status has no field for: attempts, retry counts and timers.
	LedgerAnnotation = "muster.dev/ledger"

	ledgerVersion = 1
	// A ledger is readable JSON up to this size, and compressed above it.
	plainLedgerLimit = 4 << 10
	// Users can write the annotation, so it must not be able to inflate without bound.
	inflatedLedgerLimit = 8 << 20
)

// ErrNoLedger means that the job has no usable ledger of its own: none, a damaged one,
// or one that came along when the job was copied from another.
var ErrNoLedger = errors.New("no ledger")

type envelope struct {
	Version  int             `json:"v"`
	Job      types.UID       `json:"job"`
	Plain    json.RawMessage `json:"state,omitempty"`
	Deflated []byte          `json:"deflated,omitempty"`
}

// ReadLedger decodes a job's ledger. An error other than ErrNoLedger means that a later
// release wrote it, and the job must be left alone.
func ReadLedger[T any](job metav1.Object) (T, error) {
	var state, none T
	var e envelope
	if json.Unmarshal([]byte(job.GetAnnotations()[LedgerAnnotation]), &e) != nil || e.Job != job.GetUID() {
		return none, ErrNoLedger
	}
	if e.Version > ledgerVersion {
		return none, fmt.Errorf(
			"the annotation %s has version %d, and this controller reads up to version %d: upgrade Muster",
			LedgerAnnotation,
			e.Version,
			ledgerVersion,
		)
	}
	var source io.Reader = bytes.NewReader(e.Plain)
	if e.Deflated != nil {
		source = io.LimitReader(flate.NewReader(bytes.NewReader(e.Deflated)), inflatedLedgerLimit)
	}
	if json.NewDecoder(source).Decode(&state) != nil {
		return none, ErrNoLedger
	}
	return state, nil
}

// EncodeLedger returns the value of LedgerAnnotation for a state, which must be plain data.
func EncodeLedger(job metav1.Object, state any) string {
	e := envelope{Version: ledgerVersion, Job: job.GetUID(), Plain: mustMarshal(state)}
	if len(e.Plain) > plainLedgerLimit {
		e.Plain, e.Deflated = nil, deflate(e.Plain)
	}
	return string(mustMarshal(e))
}

// StoreLedger writes an encoded ledger to a custom resource, whose status write cannot carry it.
func StoreLedger(resource *plan.Resource, job plan.Object, encoded string) plan.Effect {
	return resource.Patch(job, types.MergePatchType, plan.Fields{"metadata": plan.Fields{"annotations": plan.Fields{LedgerAnnotation: encoded}}}).
		IfUnchanged(job)
}

func mustMarshal(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// deflate cannot fail: the level is valid and the target is memory.
func deflate(data []byte) []byte {
	var out bytes.Buffer
	writer, _ := flate.NewWriter(&out, flate.DefaultCompression)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return out.Bytes()
}
