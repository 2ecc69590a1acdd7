package cli

import "testing"

func TestAnAddressIsOnLoopbackUnlessItNamesAHost(t *testing.T) {
	const refused = ""
	for text, want := range map[string]listenAddress{
		"8080":                  "127.0.0.1:8080",
		":8080":                 "127.0.0.1:8080",
		"0.0.0.0:8080":          "0.0.0.0:8080",
		"[::1]:8080":            "[::1]:8080",
		"":                      refused,
		"0":                     refused,
		"65536":                 refused,
		"localhost":             refused,
		"http://localhost:8080": refused,
	} {
		var got listenAddress
		if err := got.Set(text); got != want || (err != nil) != (want == refused) {
			t.Errorf("%q gives %q and the error %v, want %q", text, got, err, want)
		}
	}
}
