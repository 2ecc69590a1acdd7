package sim

import (
	"testing"

	"muster.dev/muster/test/script"
)

func TestAJobWithoutACauseFailsTheCheckOfWhy(t *testing.T) {
	w := New()
	defer w.close()
	play := func(lines string) {
		for _, line := range script.ParseAll(lines) {
			if err := w.Do(line); err != nil {
				t.Fatal(err)
			}
		}
		w.checkWhy()
	}
	play("job a {completions: 2}\nstart a*")
	if w.failure != nil {
		t.Fatal(w.failure)
	}
	// Without a controller, nothing follows the first pod, and nothing says why.
	play("crash\nsucceed a*")
	if w.failure == nil || w.failure.Class != blankClass {
		t.Errorf("got the failure %v", w.failure)
	}
}
