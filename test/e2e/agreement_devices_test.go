//go:build slow

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"
)

// deviceFields are the fields of a feature that only testdata/agreement/devices.txt has.
type deviceFields struct {
	Class    string            `json:"class"`
	Slices   []json.RawMessage `json:"slices"`
	Template json.RawMessage   `json:"template"`
	Claim    json.RawMessage   `json:"claim"`
}

// addDevices turns those fields into objects, and into an entry of the pod.
func (f *feature) addDevices(t *testing.T) {
	toJSON := func(format string, args ...any) json.RawMessage {
		text := strings.ReplaceAll(fmt.Sprintf(format, args...), "$CLASS", f.Class)
		return must(yaml.YAMLToJSON([]byte(text)))(t)
	}
	const header = "apiVersion: resource.k8s.io/v1, kind: "
	for i, spec := range f.Slices {
		owner := "$NODE"
		if strings.Contains(string(spec), "$SITE") {
			owner = "$SITE"
		}
		const slice = "{" + header + "ResourceSlice, metadata: {name: %s-$CLASS-%d}, spec: " +
			"{driver: $CLASS.example.com, nodeName: %[1]s, pool: {name: %[1]s, resourceSliceCount: %[3]d}}}"
		merged, err := jsonpatch.MergePatch(toJSON(slice, owner, i, len(f.Slices)), toJSON("{spec: %s}", spec))
		check(t, err)
		f.Objects = append(f.Objects, merged)
	}
	const entry = "{spec: {resourceClaims: [{name: $CLASS, %s: $CLASS}]}}"
	if f.Template != nil {
		const template = "{" + header + "ResourceClaimTemplate, metadata: {name: $CLASS}, spec: {spec: {devices: %s}}}"
		f.Objects = append(f.Objects, toJSON(template, f.Template))
		f.Pod = toJSON(entry, "resourceClaimTemplateName")
	}
	if f.Claim != nil {
		named := toJSON("{%sResourceClaim, metadata: {name: $CLASS}}", header)
		claim, err := jsonpatch.MergePatch(named, toJSON("%s", f.Claim))
		check(t, err)
		f.Objects = append(f.Objects, claim)
		f.Pod = toJSON(entry, "resourceClaimName")
	}
}
