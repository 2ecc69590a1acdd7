package controller

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestADefaultsFileFromPowerShellReadsLikeAPlainOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "defaults.yaml")
	saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).
		NewEncoder().
		Bytes([]byte("driverImage: driver\r\n"))
	if err == nil {
		err = os.WriteFile(path, saved, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	_, text, err := ReadDefaults(path)
	if err != nil || string(text) != "driverImage: driver\n" {
		t.Errorf("got %q, %v", text, err)
	}
}
