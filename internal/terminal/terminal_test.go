package terminal

import "testing"

func TestPlainSpellsOutWhatWouldActOnATerminal(t *testing.T) {
	for text, want := range map[string]string{
		"größe\t日本":          "größe\t日本",
		"\x1b[2Jgone":        `\x1b[2Jgone`,
		"over\rwritten\n":    `over\rwritten\n`,
		"\u009b31m":          `\u009b31m`,
		"right\u202eto left": `right\u202eto left`,
		"\x9b31m":            "\ufffd31m",
	} {
		if got := Plain(text); got != want {
			t.Errorf("Plain(%q) = %q, want %q", text, got, want)
		}
	}
}
