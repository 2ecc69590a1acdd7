package sim

import (
	"fmt"
	"slices"
	"strings"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/test/script"
)

// One in deviceShare of the seeds with gangs has devices.
const deviceShare = 5

var claimLines = []string{
	"device-template one 1",
	"device-template two 2",
	"device-template picky 1 b",
	"device-claim common 1",
	"device-claim theirs 1",
}

// deviceMoves change which devices there are, and who else has them.
var deviceMoves = []move{
	{name: "publish devices", weight: 4, line: func(e *explorer) string { return e.gpuLine(e.poolName()) }},
	{name: "withdraw devices", weight: 1, line: func(e *explorer) string {
		return "delete ResourceSlice/" + e.poolName()
	}},
	{name: "create a claim, template or class", weight: 8, line: func(e *explorer) string {
		return pick(e, append(slices.Clip(claimLines), e.classLine())...)
	}},
	{name: "delete a claim, template or class", weight: 2, line: func(e *explorer) string {
		const theirs = "ResourceClaim/theirs"
		needed := pick(e, "ResourceClaim/common", "ResourceClaimTemplate/one", "DeviceClass/gpu")
		return "delete " + pick(e, theirs, needed)
	}},
	{name: "allocate a foreign claim", weight: 3, line: func(e *explorer) string {
		return "allocate theirs " + pick(e, e.nodes...)
	}},
	{name: "limit a queue's devices", weight: 1, line: func(e *explorer) string {
		return fmt.Sprintf("edit Queue/q {capability: {%s: %d}}", e.deviceResource(), 1+e.IntN(4))
	}},
}

// withDevices is for a seed that has gangs.
func (e *explorer) withDevices(add func(moves []move, factors ...int)) {
	e.devices = true
	e.extended = e.chance(0.5)
	e.slowWatch = pick(e, e.slowWatch, e.slowWatch, "resourceclaims", "resourceclaims", "resourceslices")
	add(deviceMoves, 0, 4, 12)
	add([]move{stockMove}, 8, 16)
}

func (e *explorer) poolName() string { return pick(e, append(slices.Clip(e.nodes), "all")...) }

func (e *explorer) deviceResource() string {
	if e.extended {
		return script.GPUResource
	}
	return "deviceclass/gpu"
}

func (e *explorer) classLine() string {
	return "device-class gpu " + when(e.extended, script.GPUResource)
}

func (e *explorer) gpuLine(pool string) string {
	var models []string
	for range 1 + e.IntN(3) {
		models = append(models, pick(e, "a", "a", "b"))
	}
	return "gpus " + pool + " " + strings.Join(models, " ")
}

// deviceLines set up the devices of a seed that has any.
func (e *explorer) deviceLines() (lines []string) {
	if !e.devices {
		return nil
	}
	for _, node := range e.nodes {
		lines = append(lines, when(e.chance(0.8), e.gpuLine(node)))
	}
	lines = append(lines, when(e.chance(0.35), e.gpuLine("all")), e.classLine())
	return append(lines, claimLines...)
}

// deviceTemplate draws the name of one, or "".
func (e *explorer) deviceTemplate() string {
	if !e.devices {
		return ""
	}
	return pick(e, "", "one", "one", "one", "one", "two", "picky")
}

// deviceSettings are words for the line "work".
func (e *explorer) deviceSettings() string {
	switch {
	case !e.devices:
		return ""
	case e.extended && e.chance(0.3):
		return " gpu=1"
	default:
		return " devices=" + e.deviceTemplate() + when(e.chance(0.15), " shares=common")
	}
}

// claimsField is for the spec of a pod. It is "" for a seed without devices.
func (e *explorer) claimsField() string {
	if !e.devices {
		return ""
	}
	return "resourceClaims: " + script.DeviceClaims(e.deviceTemplate(), when(e.chance(0.15), "common"))
}

func (e *explorer) likeClaimsLine(name string) string {
	return fmt.Sprintf("work %s %s %d%s", name, pick(e, "default", "q"), 1+e.IntN(3), e.deviceSettings())
}

// unlikeClaimsLine draws a gang whose two tasks may want different devices.
func (e *explorer) unlikeClaimsLine(name string) string {
	const task = "{name: %s, replicas: %d, template: {spec: {%s}}}"
	workers := fmt.Sprintf(task, "w", 1+e.IntN(3), e.claimsField())
	leader := fmt.Sprintf(task, "m", 1, e.claimsField())
	const spec = "{queue: %s, tasks: [%s, %s], policies: [%s]}"
	return "vcjob " + name + " " + fmt.Sprintf(spec, pick(e, "default", "q"), workers, leader, e.lifecyclePolicies(0.5))
}

// noteDevices counts the states that gangs with claims reach.
func (w *World) noteDevices(g *v1alpha1.Gang) {
	if gang.ClaimsDevices(g) {
		w.Reached["with devices "+string(g.Status.State)+" "+g.Status.Reason]++
	}
}
