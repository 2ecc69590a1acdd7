package e2e

import (
	"context"
	"os/exec"
	"sync"

	"muster.dev/muster/internal/local/cluster"
)

var tryIsolation = sync.OnceValue(func() error {
	path, _ := exec.LookPath("muster")
	return cluster.TryIsolation(context.Background(), path)
})

func needIsolation(t interface{ Skip(...any) }) {
	if err := tryIsolation(); err != nil {
		t.Skip("this machine cannot isolate pods: ", err)
	}
}
