package restapi

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"muster.dev/muster/internal/core/plan"
)

// salvaging decodes custom resources that their Go type refuses. Upstream's CRDs admit
// such objects, and one of them would otherwise fail the list and watch of all.
type salvaging struct{ runtime.NegotiatedSerializer }

func (s salvaging) DecoderToVersion(decoder runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return salvager{Decoder: s.NegotiatedSerializer.DecoderToVersion(decoder, version)}
}

type salvager struct{ runtime.Decoder }

func (s salvager) Decode(
	data []byte,
	defaults *schema.GroupVersionKind,
	into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	obj, gvk, err := s.Decoder.Decode(data, defaults, into)
	if err == nil || into != nil {
		return obj, gvk, err
	}
	salvaged, salvageErr := s.salvageAll(data)
	if salvageErr != nil {
		return nil, gvk, err
	}
	return s.Decoder.Decode(salvaged, defaults, nil)
}

// salvageAll returns the JSON of an object or a list, without the parts that do not decode.
func (s salvager) salvageAll(data []byte) ([]byte, error) {
	loose, _, err := unstructured.UnstructuredJSONScheme.Decode(data, nil, nil)
	if err != nil {
		return nil, err
	}
	switch loose := loose.(type) {
	case *unstructured.Unstructured:
		s.salvage(loose)
	case *unstructured.UnstructuredList:
		for i := range loose.Items {
			s.salvage(&loose.Items[i])
		}
	}
	return runtime.Encode(unstructured.UnstructuredJSONScheme, loose)
}

// salvage drops the parts of an object until the rest decodes, and marks it.
func (s salvager) salvage(obj *unstructured.Unstructured) {
	for _, part := range []string{"spec", "status"} {
		data, _ := obj.MarshalJSON()
		_, _, err := s.Decoder.Decode(data, nil, nil)
		if err == nil {
			return
		}
		delete(obj.Object, part)
		plan.MarkUnreadable(obj, err)
	}
}
