//go:build realnodes && linux

package realnodes

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/verify/audit"
)

// requestLog is the API server's audit log of the controller's requests, in the cluster's folder.
const requestLog = "logs/requests.jsonl"

func (b *bed) startAudit(ctx context.Context, t *testing.T) {
	b.recorder = must(audit.Record(ctx, must(restapi.New(b.Config, "audit"))(t).Client))(t)
}

// wantCleanAudit takes from the API server's log what a proxy tells the auditor elsewhere. The controller in its pod
// finds the server by itself, and so goes through no proxy.
func (b *bed) wantCleanAudit(t *testing.T) {
	creates := 0
	for _, request := range b.requests(t) {
		switch {
		case request.Annotations["authorization.k8s.io/decision"] == "forbid":
			t.Errorf("the controller lacks the right to %s %s", request.Verb, request.RequestURI)
		case !storedAnObject(request):
			continue
		case request.Verb == "create":
			creates++
			b.recorder.NoteCreate(objectOf(t, request).UID, request.RequestReceivedTimestamp.Time)
		case request.ObjectRef.Resource == "pods":
			b.recorder.NoteDelete(objectOf(t, request).UID, request.RequestReceivedTimestamp.Time)
		}
	}
	if creates == 0 {
		t.Error("the API server's log has no create by the controller")
	}
	history := must(b.recorder.AwaitSettled(t.Context()))(t)
	file := must(os.Create(b.Path("logs/history.jsonl")))(t)
	check(t, errors.Join(history.Save(file), file.Close()))
	found := audit.Judge(history)
	t.Log(audit.Report(history, found))
	if len(found) > 0 || !history.End.Settled {
		t.Error("the run must settle, with no finding")
	}
}

func (b *bed) requests(t *testing.T) (requests []auditv1.Event) {
	for line := range bytes.Lines(must(os.ReadFile(b.Path(requestLog)))(t)) {
		// The server may be in the middle of the last line.
		if bytes.HasSuffix(line, []byte("\n")) {
			var request auditv1.Event
			check(t, json.Unmarshal(line, &request))
			requests = append(requests, request)
		}
	}
	return requests
}

// storedAnObject is true for the creates and deletes that were applied, since only those are logged with a reply.
func storedAnObject(request auditv1.Event) bool {
	return request.ResponseObject != nil && request.ResponseStatus.Code < http.StatusMultipleChoices &&
		request.ObjectRef.Subresource == "" && !strings.Contains(request.RequestURI, "dryRun")
}

func objectOf(t *testing.T, request auditv1.Event) (object metav1.PartialObjectMetadata) {
	check(t, json.Unmarshal(request.ResponseObject.Raw, &object))
	return object
}
