package gang

import (
	"encoding/json"
	"fmt"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Sizes are those of seats, by pod set.
type Sizes map[string]corev1.ResourceList

// plainQuantity has no long exponent, since parsing "1e-2000000000" would take hours.
var plainQuantity = regexp.MustCompile(`^[+-]?[0-9.]{1,32}([a-zA-Z]{1,2}|[eE][+-]?[0-9]{1,2})?$`)

// UnmarshalJSON bounds each quantity first, because anyone who may edit a job can edit its ledger.
func (s *Sizes) UnmarshalJSON(data []byte) error {
	var texts map[string]map[corev1.ResourceName]string
	if err := json.Unmarshal(data, &texts); err != nil {
		return err
	}
	*s = Sizes{}
	for set, sizes := range texts {
		(*s)[set] = corev1.ResourceList{}
		for name, text := range sizes {
			if !plainQuantity.MatchString(text) {
				return fmt.Errorf("the seats of the pod set %q have an impossible size", set)
			}
			quantity, err := resource.ParseQuantity(text)
			if err != nil {
				return err
			}
			(*s)[set][name] = quantity
		}
	}
	return nil
}
