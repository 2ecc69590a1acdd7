// Package pause makes any program that links it the first process of a container, when it is run under Name.
//
// It imports so little that its init runs before those of Kubernetes' packages, which take a tenth of a second.
package pause

// Name is the program's name in that role.
const Name = "muster-pause"

// RootVariable is its only variable, and names the folder that is to be the container's root.
const RootVariable = "MUSTER_PAUSE_ROOT"
