//go:build !linux

package node

// Only Linux can hand a process the orphans of its descendants. Elsewhere, a daemon that
// leaves its container's process group is out of reach.

func adoptOrphans() error { return nil }

func children() []int { return nil }
