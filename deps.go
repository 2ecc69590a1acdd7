//go:build deps

// Kubernetes requires these staging modules at v0.0.0. Importing them keeps our
// real versions in go.mod, without which "go list -m all" fails.
package muster

import (
	_ "k8s.io/cri-streaming/pkg/streaming"
	// The guard example builds it where none is installed.
	_ "k8s.io/kubernetes/cmd/kubectl"
	_ "k8s.io/sample-apiserver/pkg/apis/wardle"
)
