package faults

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// staleness is how many writes, of any resource, a stale list is behind.
const staleness = 50

// serveList makes a list stale only if its sender has said that any version will do.
func (p *Proxy) serveList(w http.ResponseWriter, c call) {
	owed := p.collect(c)
	query := c.http.URL.Query()
	if query.Get("resourceVersion") == "0" && (owed == StaleList || p.roll(c, StaleList) != "") {
		if old, kept := p.oldVersion(c); kept {
			query.Set("resourceVersion", old)
			query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchExact))
			c.http.URL.RawQuery = query.Encode()
		}
	}
	p.upstream.ServeHTTP(w, c.http)
}

// oldVersion returns an earlier resourceVersion, and whether the server can still list it.
func (p *Proxy) oldVersion(c call) (string, bool) {
	current, err := strconv.ParseInt(p.probe(c, url.Values{}), 10, 64)
	old := strconv.FormatInt(max(current-staleness, 1), 10)
	exact := url.Values{"resourceVersion": {old}, "resourceVersionMatch": {string(metav1.ResourceVersionMatchExact)}}
	return old, err == nil && p.probe(c, exact) != ""
}

// probe returns the version of a short list, or "" if the server refuses it.
func (p *Proxy) probe(c call, query url.Values) string {
	query.Set("limit", "1")
	request := c.http.Clone(c.http.Context())
	reply := httptest.NewRecorder()
	request.URL.RawQuery = query.Encode()
	request.Header = http.Header{"Accept": {"application/json"}}
	p.upstream.ServeHTTP(reply, request)
	var list struct{ Metadata metav1.ListMeta }
	_ = json.Unmarshal(reply.Body.Bytes(), &list)
	return list.Metadata.ResourceVersion
}
