package script

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"muster.dev/muster/internal/core/plan"
)

// GPUResource is the extended resource of a script's devices, if their class is given it.
const GPUResource = "example.com/gpu"

// createDeviceClass is "device-class name [RESOURCE]", for all devices of a script.
func (s *Stage) createDeviceClass(ctx context.Context, line Line) error {
	const fields = `{spec: {extendedResourceName: %s, selectors: [{cel: {expression: 'device.driver == "%s"'}}]}}`
	body := fmt.Sprintf(fields, cmp.Or(line.Word(1), "null"), gpuDriver)
	return s.createFrom(ctx, plan.DeviceClasses.Resource, line.Word(0), body)
}

const gpuDriver = "gpu.example.com"

// createGPUs is "gpus NODE|all MODEL… [{spec}]": a slice and a pool of that name, with the devices g0, g1 and so on.
func (s *Stage) createGPUs(ctx context.Context, line Line) error {
	name := line.Word(0)
	reach := "nodeName: " + name
	if name == "all" {
		reach = "allNodes: true"
	}
	var devices []string
	for i, model := range line.Words[1:] {
		devices = append(devices, fmt.Sprintf("{name: g%d, attributes: {model: {string: %s}}}", i, model))
	}
	const fields = "{spec: {driver: %s, %s, pool: {name: %s, resourceSliceCount: 1}, devices: [%s]}}"
	data, err := toJSON(fmt.Sprintf(fields, gpuDriver, reach, name, strings.Join(devices, ", ")))
	if err != nil {
		return err
	}
	data, err = mergeYAML(data, "{spec: "+cmp.Or(line.Body, "{}")+"}")
	if err != nil {
		return err
	}
	return s.createFromJSON(ctx, plan.ResourceSlices.Resource, name, data)
}

// createDeviceTemplate is "device-template name COUNT [MODEL] [{request}]".
func (s *Stage) createDeviceTemplate(ctx context.Context, line Line) error {
	return s.createAsking(ctx, plan.ResourceClaimTemplates.Resource, "{spec: {spec: %s}}", line)
}

// createDeviceClaim is "device-claim name COUNT [MODEL] [{request}]".
func (s *Stage) createDeviceClaim(ctx context.Context, line Line) error {
	return s.createAsking(ctx, plan.ResourceClaims.Resource, "{spec: %s}", line)
}

// createAsking puts the spec of a claim into a format. Its one request is for the class gpu.
func (s *Stage) createAsking(ctx context.Context, resource *plan.Resource, format string, line Line) error {
	var selectors string
	if model := line.Word(2); model != "" {
		selectors = fmt.Sprintf(`{cel: {expression: 'device.attributes["%s"].model == "%s"'}}`, gpuDriver, model)
	}
	const fields = "{deviceClassName: gpu, allocationMode: ExactCount, count: %d, selectors: [%s]}"
	exactly, err := toJSON(fmt.Sprintf(fields, line.Number(1, 1), selectors))
	if err != nil {
		return err
	}
	exactly, err = mergeYAML(exactly, cmp.Or(line.Body, "{}"))
	if err != nil {
		return err
	}
	spec := fmt.Sprintf("{devices: {requests: [{name: gpu, exactly: %s}]}}", exactly)
	return s.createFrom(ctx, resource, line.Word(0), fmt.Sprintf(format, spec))
}

// DeviceClaims returns a pod's resourceClaims, for a template and a shared claim of which each may be "".
func DeviceClaims(template, shared string) string {
	var entries []string
	if template != "" {
		entries = append(entries, "{name: own, resourceClaimTemplateName: "+template+"}")
	}
	if shared != "" {
		entries = append(entries, "{name: shared, resourceClaimName: "+shared+"}")
	}
	return "[" + strings.Join(entries, ", ") + "]"
}
