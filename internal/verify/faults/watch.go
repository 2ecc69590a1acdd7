package faults

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
)

func (p *Proxy) serveWatch(w http.ResponseWriter, c call) {
	query := c.http.URL.Query()
	streamingList := query.Get("sendInitialEvents") == "true"
	resuming := !streamingList && query.Get("resourceVersion") != "" && query.Get("resourceVersion") != "0"
	switch owed := p.collect(c); {
	case owed == ExpireWatch && resuming:
		w.Header().Set("Content-Type", "application/json")
		expired := statusOf(apierrors.NewResourceExpired("injected fault: too old resource version"))
		_ = json.NewEncoder(w).Encode(map[string]any{"type": watch.Error, "object": expired})
	case streamingList && p.roll(c, StaleList) != "":
		// A streaming list is never stale. Its failure makes client-go fall back to one that may be.
		p.owe(c, StaleList)
		refuse(w, apierrors.NewBadRequest("injected fault: no streaming list"))
	default:
		upstream := *p.upstream
		upstream.ModifyResponse = func(reply *http.Response) error {
			if reply.StatusCode == http.StatusOK {
				reply.Body = p.disturb(c, reply.Body)
			}
			return nil
		}
		upstream.ServeHTTP(w, c.http)
	}
}

func (p *Proxy) owe(c call, fault Name) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.owed[c.Path] = fault
}

func (p *Proxy) collect(c call) Name {
	p.mu.Lock()
	defer p.mu.Unlock()
	fault := p.owed[c.Path]
	delete(p.owed, c.Path)
	return fault
}

type chunk struct {
	data []byte
	due  time.Time
}

// chunksInFlight bounds the memory of a lagging watch. Beyond it, the lag grows.
const chunksInFlight = 1 << 15

// disturb delays a watch and may end it early. It never decodes the stream, so every
// encoding, bookmark and streaming list passes as it came.
func (p *Proxy) disturb(c call, stream io.ReadCloser) io.ReadCloser {
	ctx := c.http.Context()
	lag := p.options.Mix.lagOf(c.Resource)
	chunks := make(chan chunk, chunksInFlight)
	go readChunks(ctx, stream, lag, chunks)
	reader, writer := io.Pipe()
	go func() {
		defer func() {
			_ = writer.Close()
			_ = stream.Close()
		}()
		for next := range chunks {
			if lag > 0 && !p.calmed() {
				p.options.OnFault(Lag, c.String())
				p.sleepUntil(ctx, next.due)
			}
			if _, err := writer.Write(next.data); err != nil {
				return
			}
			if fault := p.roll(c, DropWatch, ExpireWatch); fault != "" {
				p.owe(c, fault)
				return
			}
		}
	}()
	return reader
}

func readChunks(ctx context.Context, stream io.Reader, lag time.Duration, chunks chan<- chunk) {
	defer close(chunks)
	buffer := make([]byte, 64<<10)
	for {
		n, err := stream.Read(buffer)
		if n > 0 {
			select {
			case chunks <- chunk{data: append([]byte(nil), buffer[:n]...), due: time.Now().Add(lag)}:
			case <-ctx.Done():
				return
			}
		}
		if err != nil {
			return
		}
	}
}
