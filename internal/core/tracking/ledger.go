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

var (
	// ErrNoLedger means that the job has no usable ledger of its own: none, a damaged one,
	// or one that came along when the job was copied from another.
	ErrNoLedger = errors.New("no usable ledger")
	// ErrDamagedLedger is the ErrNoLedger of an annotation that Muster cannot have written.
	ErrDamagedLedger = fmt.Errorf("%w in the annotation %s", ErrNoLedger, LedgerAnnotation)
)

type envelope struct {
	Version  int             `json:"v"`
	Job      types.UID       `json:"job"`
	Plain    json.RawMessage `json:"state,omitempty"`
	Deflated []byte          `json:"deflated,omitempty"`
}

// ReadLedger decodes a job's ledger, for showing it. An error other than ErrNoLedger means that a later
// release wrote it.
func ReadLedger[T any](job metav1.Object) (T, error) {
	return ReadCheckedLedger(job, func(T) error { return nil })
}

// ReadCheckedLedger is ReadLedger for a decision. A ledger that fails the check counts as damaged.
func ReadCheckedLedger[T any](job metav1.Object, check func(T) error) (T, error) {
	var state, none T
	content, err := openEnvelope(job)
	if err != nil {
		return none, err
	}
	if err := json.NewDecoder(content).Decode(&state); err != nil {
		return none, fmt.Errorf("%w: %w", ErrDamagedLedger, err)
	}
	if err := check(state); err != nil {
		return none, fmt.Errorf("%w: %w", ErrDamagedLedger, err)
	}
	return state, nil
}

func openEnvelope(job metav1.Object) (io.Reader, error) {
	text := job.GetAnnotations()[LedgerAnnotation]
	if text == "" {
		return nil, ErrNoLedger
	}
	var e envelope
	err := json.Unmarshal([]byte(text), &e)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrDamagedLedger, err)
	case e.Job != job.GetUID():
		return nil, ErrNoLedger
	case e.Version > ledgerVersion:
		const format = "the annotation %s has version %d, and this controller reads up to version %d: upgrade Muster"
		return nil, fmt.Errorf(format, LedgerAnnotation, e.Version, ledgerVersion)
	case e.Deflated != nil:
		return io.LimitReader(flate.NewReader(bytes.NewReader(e.Deflated)), inflatedLedgerLimit), nil
	default:
		return bytes.NewReader(e.Plain), nil
	}
}

// EncodeLedger returns the value of LedgerAnnotation for a state, which must be plain data.
func EncodeLedger(job metav1.Object, state any) string {
	e := envelope{Version: ledgerVersion, Job: job.GetUID(), Plain: mustMarshal(state)}
	if len(e.Plain) > plainLedgerLimit {
		e.Deflated = deflate(e.Plain)
		e.Plain = nil
	}
	return string(mustMarshal(e))
}

// StoreLedger writes an encoded ledger to a custom resource, whose status write cannot carry it.
func StoreLedger(resource *plan.Resource, job plan.Object, encoded string) plan.Effect {
	return patchCustomMetadata(resource, job, plan.Fields{"annotations": plan.Fields{LedgerAnnotation: encoded}})
}

func patchCustomMetadata(resource *plan.Resource, obj plan.Object, metadata plan.Fields) plan.Effect {
	return resource.Patch(obj, types.MergePatchType, plan.Fields{"metadata": metadata}).IfUnchanged(obj)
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
