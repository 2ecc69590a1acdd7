package profile

import "slices"

// IDRange maps consecutive user or group IDs of pods to those of the host.
type IDRange struct{ Pod, Host, Size int64 }

// IDs are the user or group IDs that exist in pods. Root always does.
type IDs []IDRange

// Has reports whether an ID exists.
func (ids IDs) Has(id int64) bool {
	return id == 0 || slices.ContainsFunc(ids, func(r IDRange) bool { return r.Pod <= id && id < r.Pod+r.Size })
}

// OrRoot returns id if it exists, and otherwise root's, which stands in for it.
func (ids IDs) OrRoot(id int64) int64 {
	if ids.Has(id) {
		return id
	}
	return 0
}

// Users are the users and groups of isolated pods. The zero value has only root, who is the user that runs Muster.
type Users struct {
	UIDs, GIDs IDs
	// Remedy says how to get more users, if there is only root.
	Remedy string
}

// OnlyRoot reports whether pods have no range of users.
func (u Users) OnlyRoot() bool { return len(u.UIDs) == 0 }
