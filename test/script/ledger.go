package script

import (
	"context"
	"encoding/json"
	"errors"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
)

const ledgerAnnotation = "muster.dev/ledger"

// damage is "damage job [{fields}]". It merges the fields into the state of the job's ledger.
// Without fields, it cuts the annotation off in the middle.
func (s *Stage) damage(ctx context.Context, line Line) error {
	found, err := s.find(line.Word(0))
	if err != nil {
		return err
	}
	ledger := []byte(found.Object.GetAnnotations()[ledgerAnnotation])
	if len(ledger) == 0 {
		return errors.New("the job has no ledger yet")
	}
	damaged := ledger[:len(ledger)/2]
	if line.Body != "" {
		damaged, err = mergeYAML(ledger, "{state: "+line.Body+"}")
		if err != nil {
			return err
		}
	}
	annotations := plan.Fields{ledgerAnnotation: string(damaged)}
	body, err := json.Marshal(plan.Fields{"metadata": plan.Fields{"annotations": annotations}})
	if err != nil {
		return err
	}
	reply, err := s.API.Patch(ctx, found.Ref, engine.Whole, types.MergePatchType, body)
	return s.absorb(found.Resource, reply, err)
}

func mergeYAML(document []byte, fields string) ([]byte, error) {
	patch, err := toJSON(fields)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(document, patch)
}
