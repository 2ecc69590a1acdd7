package profile

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheMostParticularScheduleWins(t *testing.T) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
		ExitCodesAnnotation:           "3-5=1,2,0; 7=9",
		ExitCodesAnnotation + ".main": "5=42",
	}}}
	script, err := Simulation{ExitCodes: "8=4;6"}.ScriptFor(pod, &corev1.Container{Name: "main"})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]int{{0, 0, 6}, {8, 0, 4}, {3, 0, 1}, {3, 1, 2}, {3, 50, 0}, {5, 0, 42}, {7, 3, 9}} {
		if got := script.exitCodes.at(c[0], c[1]); int(got) != c[2] {
			t.Errorf("attempt %d of index %d exits with %d, want %d", c[1], c[0], got, c[2])
		}
	}
}

func TestBadSchedulesNameTheirSource(t *testing.T) {
	for simulation, want := range map[*Simulation]string{
		{ExitCodes: "256"}:   `--simulate-exit-codes: "256"`,
		{ExitCodes: "5-3=1"}: `--simulate-exit-codes: "5-3"`,
		{Duration: "-1s"}:    `--simulate-duration: "-1s"`,
	} {
		if err := simulation.Validate(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%v: got %v, want %s", simulation, err, want)
		}
	}
}
