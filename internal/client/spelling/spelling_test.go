package spelling

import (
	"strings"
	"testing"
)

func TestOnlyACloseNameIsSuggested(t *testing.T) {
	names := []string{"research", "speech", "team-a", "team-ab", "ml", "prod"}
	for word, want := range map[string]string{
		"reserch":   "research",
		"reseacrh":  "research",
		"researchh": "research",
		"RESEARCH":  "research",
		"porD":      "prod",
		"team_ab":   "team-ab",
		"team-c":    "team-a",
		"ML":        "ml",
		"qa":        "",
		"vision":    "",
		"":          "",

		strings.Repeat("research", 1<<16): "",
	} {
		if got := Closest(word, names); got != want {
			t.Errorf("%.20q: got %q, want %q", word, got, want)
		}
	}
}
