package manifest

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	label       = `[a-z0-9]([-a-z0-9]*[a-z0-9])?`
	subdomain   = label + `(\.` + label + `)*`
	anyQuantity = "a number, or a quantity such as 500m or 1Gi"
)

// patternWords says what each pattern in the schemas of Muster's CRDs admits.
var patternWords = []struct{ pattern, words string }{
	{
		pattern: `^(0|(\d{1,5}(\.\d+)?h)?(\d{1,7}(\.\d+)?m)?(\d{1,9}(\.\d+)?s)?(\d{1,9}(\.\d+)?ms)?)$`,
		words:   "a duration in hours, minutes and seconds, such as 90s, 1h30m, or 48h for two days",
	},
	{pattern: `^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$`, words: anyQuantity},
	{pattern: `^` + label + `$`, words: "lower-case letters and digits, with only '-' between them"},
	{pattern: `^` + subdomain + `$`, words: "lower-case letters and digits, with only '-' and '.' between them"},
	{
		pattern: `^(` + subdomain + `/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$`,
		words:   "a name such as Ready or example.com/Ready",
	},
	{pattern: `^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$`, words: "one word, such as NoRoom"},
	{pattern: `^[^:]+$`, words: "text without a colon"},
}

// patternAside matches what Kubernetes adds to a rule that it has already given in words.
var patternAside = regexp.MustCompile(`,? +regex used for validation is '[^']*'\)`)

// InWords rids a refusal of the regular expressions with which Kubernetes explains itself. It leaves those of other
// projects' CRDs, which are all that is known of their rules.
func InWords(message string) string {
	for _, known := range patternWords {
		message = strings.ReplaceAll(message, "in body should match '"+known.pattern+"'", "must be "+known.words)
	}
	message = strings.ReplaceAll(message, resource.ErrFormatWrong.Error(), "an amount must be "+anyQuantity)
	return patternAside.ReplaceAllString(message, ")")
}
