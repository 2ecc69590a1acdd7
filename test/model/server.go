// Package model is an API server in memory, with a clock of the caller's. It is small
// and fast enough to start afresh for every seed of a simulation. A test in test/e2e
// holds its replies equal to the real server's.
package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/verify/audit"
)

// Server is not safe for concurrent use. Stored objects are never changed, only replaced.
type Server struct {
	now     func() time.Time
	version int
	uids    int
	records map[*plan.Resource]map[plan.Key]*record
	changes []*audit.Write
}

type record struct {
	obj plan.Object
	// encoded has no resourceVersion, so that a write which changes nothing can be told.
	encoded []byte
	// writers are the field managers, the most recent last.
	writers []string
}

// New returns a server without objects.
func New(now func() time.Time) *Server {
	openGates()
	return &Server{now: now, version: 1, records: map[*plan.Resource]map[plan.Key]*record{}}
}

// client is one field manager's access to a server.
type client struct {
	*Server
	manager string
}

// As returns a client that writes under a name.
func (s *Server) As(manager string) engine.API { return client{Server: s, manager: manager} }

// Serves reports that the model has every resource.
func (*Server) Serves(*plan.Resource) bool { return true }

// Changes returns the writes since the last call, in order.
func (s *Server) Changes() []*audit.Write {
	changes := s.changes
	s.changes = nil
	return changes
}

func (s *Server) time() metav1.Time { return metav1.NewTime(s.now().Truncate(time.Second)) }

func (s *Server) find(ref plan.Ref) plan.Object {
	if r := s.records[ref.Resource][ref.Key]; r != nil {
		return r.obj
	}
	return nil
}

func list[T plan.Object](s *Server, resource plan.Typed[T], namespace string) (objects []T) {
	byName := func(a, b plan.Key) int { return cmp.Compare(a.Name, b.Name) }
	for _, key := range slices.SortedFunc(maps.Keys(s.records[resource.Resource]), byName) {
		if key.Namespace == namespace {
			objects = append(objects, s.records[resource.Resource][key].obj.(T))
		}
	}
	return objects
}

// store takes over obj, and returns a copy of what is now stored.
func (c client) store(resource *plan.Resource, obj plan.Object) plan.Object {
	obj.SetResourceVersion("")
	obj.SetManagedFields(nil)
	key := plan.KeyOf(obj)
	next := &record{}
	next.encoded, next.obj = roundTrip(resource, obj)
	change := audit.Added
	if old := c.records[resource][key]; old != nil {
		if bytes.Equal(old.encoded, next.encoded) {
			return clone(old.obj)
		}
		change = audit.Modified
		next.writers = slices.DeleteFunc(old.writers, func(name string) bool { return name == c.manager })
	}
	next.writers = append(next.writers, c.manager)
	if c.records[resource] == nil {
		c.records[resource] = map[plan.Key]*record{}
	}
	c.records[resource][key] = next
	c.announce(resource, change, next.obj)
	return clone(next.obj)
}

// remove returns a copy of the object as the watch reports it.
func (s *Server) remove(ref plan.Ref) plan.Object {
	last := clone(s.find(ref))
	delete(s.records[ref.Resource], ref.Key)
	s.announce(ref.Resource, audit.Removed, last)
	return clone(last)
}

func (s *Server) announce(resource *plan.Resource, change audit.Change, obj plan.Object) {
	s.version++
	obj.SetResourceVersion(strconv.Itoa(s.version))
	s.changes = append(s.changes, &audit.Write{At: s.now(), Change: change, Resource: resource, Object: obj})
}

func clone[T plan.Object](obj T) T { return obj.DeepCopyObject().(T) }

type protobuf interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// roundTrip loses what storage loses, such as fractions of seconds and the difference between empty and nil.
func roundTrip(resource *plan.Resource, obj plan.Object) (encoded []byte, decoded plan.Object) {
	decoded = resource.New()
	var encodeErr, decodeErr error
	if builtIn, is := obj.(protobuf); is {
		encoded, encodeErr = builtIn.Marshal()
		decodeErr = decoded.(protobuf).Unmarshal(encoded)
	} else {
		encoded, encodeErr = json.Marshal(obj)
		decodeErr = json.Unmarshal(encoded, decoded)
	}
	if err := cmp.Or(encodeErr, decodeErr); err != nil {
		panic(fmt.Errorf("encode %s: %w", resource.Ref(obj), err))
	}
	return encoded, decoded
}

// part returns the field Spec or Status of an object, which is invalid if there is none.
func part(obj plan.Object, name string) reflect.Value {
	return reflect.ValueOf(obj).Elem().FieldByName(name)
}
