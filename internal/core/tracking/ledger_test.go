package tracking

import (
	"errors"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func jobWith(state string) *metav1.ObjectMeta {
	job := &metav1.ObjectMeta{UID: "u"}
	job.Annotations = map[string]string{LedgerAnnotation: EncodeLedger(job, state)}
	return job
}

func TestALargeLedgerIsCompressed(t *testing.T) {
	state := strings.Repeat("x", 1<<20)
	job := jobWith(state)
	if size := len(job.Annotations[LedgerAnnotation]); size > plainLedgerLimit {
		t.Errorf("the annotation has %d bytes", size)
	}
	if got, err := ReadLedger[string](job); err != nil || got != state {
		t.Errorf("the ledger does not read back: %v", err)
	}
}

func TestDamageIsToldFromAbsence(t *testing.T) {
	huge := jobWith(strings.Repeat("x", inflatedLedgerLimit))
	if _, err := ReadLedger[string](huge); !errors.Is(err, ErrDamagedLedger) {
		t.Errorf("a ledger that inflates beyond the limit gives %v", err)
	}
	reject := func(string) error { return errors.New("implausible") }
	if got, err := ReadCheckedLedger(jobWith("x"), reject); !errors.Is(err, ErrDamagedLedger) || got != "" {
		t.Errorf("a ledger that fails its check gives %q, %v", got, err)
	}
	copied := jobWith("x")
	copied.UID = "another"
	if _, err := ReadLedger[string](copied); !errors.Is(err, ErrNoLedger) || errors.Is(err, ErrDamagedLedger) {
		t.Errorf("a copied ledger gives %v", err)
	}
}
