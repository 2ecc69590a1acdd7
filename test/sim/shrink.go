package sim

import (
	"slices"

	"muster.dev/muster/test/script"
)

// Shrink returns a run that fails in the same way, and from which no one line or fault can be taken.
func Shrink(failed Run) Run {
	failsAlike := func(run Run) bool { return run.Failure != nil && run.Failure.Class == failed.Failure.Class }
	attempt := func(lines []script.Line) bool {
		run := Replay(lines, nil)
		same := failsAlike(run)
		if same {
			failed = run
		}
		return same
	}
	for shrinking := true; shrinking; {
		shrinking = false
		for size := len(failed.Lines) / 2; size > 0; size /= 2 {
			for i := 0; i+size <= len(failed.Lines); {
				shorter := attempt(slices.Concat(failed.Lines[:i], failed.Lines[i+size:]))
				if shorter {
					shrinking = true
				} else {
					i += size
				}
			}
		}
		for i := 0; i < len(failed.Lines); i++ {
			for _, simpler := range simplifications(failed.Lines[i]) {
				simplified := attempt(slices.Replace(slices.Clone(failed.Lines), i, i+1, simpler))
				if simplified {
					shrinking = true
					break
				}
			}
		}
	}
	return failed
}

func simplifications(line script.Line) (simpler []script.Line) {
	if line.Command != "step" {
		return nil
	}
	if line.Word(1) != "" {
		simpler = append(simpler, script.Line{Command: "step", Words: line.Words[:1]})
	}
	if line.Word(0) != "0" {
		simpler = append(simpler, script.Line{Command: "step", Words: slices.Concat([]string{"0"}, line.Words[1:])})
	}
	return simpler
}
