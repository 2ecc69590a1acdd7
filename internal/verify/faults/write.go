package faults

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// lateness is how long after its timeout a late write lands.
	lateness = 1500 * time.Millisecond
	// maxBody is above the 3 MiB that an API server takes.
	maxBody        = 16 << 20
	unheardTimeout = 30 * time.Second
)

func (p *Proxy) serveWrite(w http.ResponseWriter, c call) {
	body, err := io.ReadAll(http.MaxBytesReader(w, c.http.Body, maxBody))
	if err != nil {
		refuse(w, apierrors.NewRequestEntityTooLargeError(err.Error()))
		return
	}
	c.http.Body = io.NopCloser(bytes.NewReader(body))
	fault := p.roll(c, OfWrites...)
	switch fault {
	case "":
		p.forward(w, c)
		return
	case LostReply, Crash:
		p.forwardUnheard(c)
		if fault == Crash {
			p.options.OnCrash()
		}
		panic(http.ErrAbortHandler)
	case LateWrite:
		late := c
		late.http = c.http.Clone(context.Background())
		go func() {
			defer p.lateWrites.Done()
			p.sleepUntil(context.Background(), time.Now().Add(lateness))
			p.forwardUnheard(late)
		}()
	}
	refuse(w, Refusal(fault, c.Verb == "create", schema.GroupResource{Group: c.APIGroup, Resource: c.Resource}, c.Name))
}

// forwardUnheard makes a write whether or not its sender is still there, and drops the reply.
func (p *Proxy) forwardUnheard(c call) {
	ctx, cancel := context.WithTimeout(context.Background(), unheardTimeout)
	defer cancel()
	c.http = c.http.WithContext(ctx)
	p.forward(httptest.NewRecorder(), c)
}
