package main

import (
	"fmt"

	"time"

	"muster.dev/muster/bench/rig"
)

func report(shapes []shape, contenders []contender, results map[string][]result) {
	header := []string{"Shape"}
	for _, c := range contenders {
		header = append(header, c.name)
	}
	compared := len(results[muster]) > 0 && len(results[builtin]) > 0
	if compared {
		header = append(header, "Muster against built-in")
	}
	rig.PrintHeader(header...)
	for i, s := range shapes {
		took := func(name string) float64 {
			return rig.MedianOf(results[name], func(r result) time.Duration { return r.took[i] }).Seconds()
		}
		row := []string{s.name}
		for _, c := range contenders {
			writes := rig.MedianOf(results[c.name], func(r result) int { return r.writes[i] })
			perPod := float64(writes) / float64(s.pods())
			row = append(row, fmt.Sprintf("%.3g s, %.2f writes per pod", took(c.name), perPod))
		}
		if compared {
			row = append(row, fmt.Sprintf("%.2f times as fast", took(builtin)/took(muster)))
		}
		rig.PrintRow(row...)
	}
	row := []string{"Controller's CPU and peak memory, all shapes"}
	for _, c := range contenders {
		cpu := rig.MedianOf(results[c.name], func(r result) time.Duration { return r.cpu })
		peak := rig.MedianOf(results[c.name], func(r result) int64 { return r.peakBytes })
		if cpu == 0 {
			row = append(row, "")
		} else {
			row = append(row, fmt.Sprintf("%.1f s, %d MiB", cpu.Seconds(), peak>>20))
		}
	}
	rig.PrintRow(row...)
}
