//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os/exec"

	"muster.dev/muster/internal/local/profile"
)

var errNotLinux = errors.New("only Linux has the namespaces for it")

// Start fails.
func Start(*exec.Cmd) (io.WriteCloser, error) { return nil, errNotLinux }

// Users returns only root.
func Users() profile.Users { return profile.Users{} }

// Explain says how to allow what failed with err.
func Explain(error) string { return "Run Muster in a Linux virtual machine." }

// Network cannot exist on this system.
type Network struct {
	DNS    net.PacketConn
	Uplink io.ReadWriter
}

// NewNetwork fails.
func NewNetwork(netip.Prefix) (*Network, error) { return nil, errNotLinux }

// Dial fails.
func (*Network) Dial(context.Context, string, string) (net.Conn, error) { return nil, errNotLinux }

// Pod cannot exist on this system.
type Pod struct{ Address netip.Addr }

// NewPod fails.
func NewPod(*Network) (*Pod, error) { return nil, errNotLinux }

// Close does nothing.
func (*Pod) Close() {}

// Container cannot exist on this system.
type Container struct{}

// Open fails.
func (*Pod) Open(Spec) (*Container, error) { return nil, errNotLinux }

// Do fails.
func (*Container) Do(func() error) error { return errNotLinux }

// Close does nothing.
func (*Container) Close() {}
