package controller

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func saveDefaults(t *testing.T, content string) (path string) {
	path = filepath.Join(t.TempDir(), "defaults.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestADefaultsFileFromPowerShellReadsLikeAPlainOne(t *testing.T) {
	encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	saved, err := encoder.String("driverImage: driver\r\n")
	if err != nil {
		t.Fatal(err)
	}
	_, text, err := ReadDefaults(saveDefaults(t, saved))
	if err != nil || string(text) != "driverImage: driver\n" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestABadDefaultsFileGetsOneShortComplaint(t *testing.T) {
	aliases := "driverImage: &a " + strings.Repeat("x", 500_000) + "\nlanguages: [" + strings.Repeat("*a, ", 4000) + "]"
	repeats := strings.Repeat("driverImage: a\n", 2000)
	for content, want := range map[string]string{
		aliases:         "the input is larger than 64 MiB once its aliases are expanded",
		repeats:         `line 2: mapping key "driverImage" already defined at line 1`,
		"killAfter: -1": "killAfter is -1; it must not be negative",
	} {
		path := saveDefaults(t, content)
		_, _, err := ReadDefaults(path)
		if err == nil || err.Error() != "--defaults-file "+path+": "+want {
			t.Errorf("got %.300v, want %s", err, want)
		}
	}
}
