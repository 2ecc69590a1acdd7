package jobs

import (
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Brief rounds an amount, since a weight's part of the memory has a dozen digits. It is "" if the list lacks it.
func Brief(list corev1.ResourceList, name corev1.ResourceName) string {
	quantity, listed := list[name]
	if !listed {
		return ""
	}
	amount := quantity.AsApproximateFloat64()
	units := []string{"", "Ki", "Mi", "Gi", "Ti", "Pi"}
	inBytes := name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage ||
		strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
	for inBytes && amount >= 1024 && len(units) > 1 {
		amount /= 1024
		units = units[1:]
	}
	precision := 10.0
	if amount < 10 && !inBytes {
		precision = 1000
	}
	return strconv.FormatFloat(math.Round(amount*precision)/precision, 'f', -1, 64) + units[0]
}
