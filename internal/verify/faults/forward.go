package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// protobufMagic starts every object that an API server sends as protobuf.
const protobufMagic = "k8s\x00"

// forward passes a write on, and tells the listener of its verb which object it concerned.
func (p *Proxy) forward(w http.ResponseWriter, c call) {
	listener := p.listenerOf(c)
	if listener == nil {
		p.upstream.ServeHTTP(w, c.http)
		return
	}
	// The listener must hear of the write even if its sender dies before the reply.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.http.Context()), unheardTimeout)
	defer cancel()
	request := c.http.Clone(ctx)
	// Without this header, the transport decompresses the reply.
	request.Header.Del("Accept-Encoding")
	upstream := *p.upstream
	upstream.ModifyResponse = func(reply *http.Response) error {
		body, err := io.ReadAll(reply.Body)
		_ = reply.Body.Close()
		reply.Body = io.NopCloser(bytes.NewReader(body))
		if uid := uidIn(body); uid != "" && reply.StatusCode < http.StatusMultipleChoices {
			listener(uid, c.sent)
		}
		return err
	}
	upstream.ServeHTTP(w, request)
}

func (p *Proxy) listenerOf(c call) func(types.UID, time.Time) {
	switch {
	case c.Subresource != "" || c.http.URL.Query().Has("dryRun"):
		return nil
	case c.Verb == "create":
		return p.options.OnCreate
	case c.Verb == "delete" && c.Resource == "pods":
		return p.options.OnDelete
	default:
		return nil
	}
}

// uidIn returns the UID of the object in a reply, or "". Metadata is the same field in every kind.
func uidIn(body []byte) types.UID {
	var object metav1.PartialObjectMetadata
	encoded, isProtobuf := bytes.CutPrefix(body, []byte(protobufMagic))
	if !isProtobuf {
		_ = json.Unmarshal(body, &object)
		return object.UID
	}
	var envelope runtime.Unknown
	if envelope.Unmarshal(encoded) == nil {
		_ = object.Unmarshal(envelope.Raw)
	}
	return object.UID
}
