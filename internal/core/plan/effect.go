package plan

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Verb is what an effect does.
type Verb string

// The verbs of an effect.
const (
	Create Verb = "create"
	// Deposit creates an object that Muster may not read. Its name is unique to its owner, so finding that taken is
	// success.
	Deposit     Verb = "deposit"
	Update      Verb = "update"
	WriteStatus Verb = "write status"
	Patch       Verb = "patch"
	PatchStatus Verb = "patch status"
	Delete      Verb = "delete"
	Evict       Verb = "evict"
	// Confirm reads the target live, and conflicts unless it is as the decision saw it.
	// It lets the following steps rely on something that the view alone cannot prove.
	Confirm Verb = "confirm"
	// DryRun asks what a create would store. The answer, a refusal too, goes to the next decision.
	DryRun Verb = "dry-run"
)

// Effect is one request to the API server. Build it with the methods of Resource,
// which see to it that every effect on an existing object carries that object's UID.
type Effect struct {
	Verb   Verb
	Target Ref
	// Requires is what must still be true of the target. For Confirm, an empty UID requires absence.
	Requires Precondition
	// Object is the body of a Create, Update or WriteStatus.
	Object Object
	// Make builds the body of a Deposit, which may take randomness and time that a decision must not.
	Make func() (Object, error)
	// Changes is the body of a patch, without its preconditions.
	Changes   Fields
	PatchType types.PatchType
	// Events are emitted once the effect is applied.
	Events []Event
	// OnRefusal is emitted if the server refuses, with the server's words appended.
	OnRefusal *Event
	// Milestone is what the effect means for metrics, if it is applied.
	Milestone Milestone
	// Isolated is for a task that serves many objects, none of which may hold up the others. After a failure the
	// engine backs off from this target alone, and decides again even if it cannot read the target.
	Isolated bool
	// IsFence is set if the effect's only purpose is to change the target's version, which is no progress.
	IsFence bool
}

// Milestone is a step in the life of the Gang that an effect writes.
type Milestone string

// The milestones.
const (
	Placed    Milestone = "placed"
	TakenBack Milestone = "taken back"
	// Withdrawn is for a write that ends a request for nodes which was not met.
	Withdrawn Milestone = "withdrawn"
	// Evicted is for a write that adds one eviction to the end of a Gang's list.
	Evicted Milestone = "evicted"
)

// Reaching adds a milestone, if reached is set.
func (e Effect) Reaching(milestone Milestone, reached bool) Effect {
	if reached {
		e.Milestone = milestone
	}
	return e
}

// Precondition pins an effect to one object, and optionally to one version of it.
type Precondition struct {
	UID             types.UID
	ResourceVersion string
}

// Fields is a JSON object within a patch.
type Fields = map[string]any

// Event is a Kubernetes event.
type Event struct {
	About   Object
	Type    string
	Reason  string
	Message string
}

// Normal describes an event that needs no attention.
func Normal(about Object, reason, message string) Event {
	return Event{About: about, Type: corev1.EventTypeNormal, Reason: reason, Message: message}
}

// Warning describes an event that may need attention.
func Warning(about Object, reason, message string) Event {
	return Event{About: about, Type: corev1.EventTypeWarning, Reason: reason, Message: message}
}

// Create makes obj, which must have a name: the name is what makes a repeat harmless.
func (r *Resource) Create(obj Object) Effect {
	return Effect{Verb: Create, Target: r.Ref(obj), Object: obj}
}

// DryRun asks what the server would make of obj, which must have a name that is free.
func (r *Resource) DryRun(obj Object) Effect {
	return Effect{Verb: DryRun, Target: r.Ref(obj), Object: obj}
}

// Deposit makes the object at key unless it exists.
func (r *Resource) Deposit(key Key, build func() (Object, error)) Effect {
	return Effect{Verb: Deposit, Target: Ref{Resource: r, Key: key}, Make: build}
}

// Update stores an edited copy of an object, if that object has not changed since.
func (r *Resource) Update(edited Object) Effect {
	effect := r.on(Update, edited).IfUnchanged(edited)
	effect.Object = edited
	return effect
}

// WriteStatus stores the status of an edited copy of an object, if that object has not changed since.
func (r *Resource) WriteStatus(edited Object) Effect {
	effect := r.Update(edited)
	effect.Verb = WriteStatus
	return effect
}

// Patch changes some fields of seen.
func (r *Resource) Patch(seen Object, patchType types.PatchType, changes Fields) Effect {
	effect := r.on(Patch, seen)
	effect.PatchType = patchType
	effect.Changes = changes
	return effect
}

// PatchStatus changes some status fields of seen.
func (r *Resource) PatchStatus(seen Object, patchType types.PatchType, changes Fields) Effect {
	effect := r.Patch(seen, patchType, changes)
	effect.Verb = PatchStatus
	return effect
}

// Delete deletes seen, and its dependents in the background.
func (r *Resource) Delete(seen Object) Effect { return r.on(Delete, seen) }

// Evict deletes a pod if its disruption budget allows.
func (r *Resource) Evict(seen Object) Effect { return r.on(Evict, seen) }

// Confirm checks that seen still exists.
func (r *Resource) Confirm(seen Object) Effect { return r.on(Confirm, seen) }

// ConfirmAbsent checks that nothing exists at key.
func (r *Resource) ConfirmAbsent(key Key) Effect {
	return Effect{Verb: Confirm, Target: Ref{Resource: r, Key: key}}
}

func (r *Resource) on(verb Verb, seen Object) Effect {
	return Effect{Verb: verb, Target: r.Ref(seen), Requires: Precondition{UID: seen.GetUID()}}
}

// IfUnchanged makes the effect conflict if anyone has written seen since.
func (e Effect) IfUnchanged(seen Object) Effect {
	e.Requires.ResourceVersion = seen.GetResourceVersion()
	return e
}

// AsFence marks a conditional write whose only purpose is that all others on their way conflict.
func (e Effect) AsFence() Effect {
	e.IsFence = true
	return e
}

// InIsolation makes the effect isolated.
func (e Effect) InIsolation() Effect {
	e.Isolated = true
	return e
}

// Announcing adds events for when the effect is applied.
func (e Effect) Announcing(events ...Event) Effect {
	e.Events = append(e.Events, events...)
	return e
}

// OrWarn adds an event for when the effect is refused.
func (e Effect) OrWarn(about Object, reason, message string) Effect {
	e.OnRefusal = new(Warning(about, reason, message))
	return e
}
