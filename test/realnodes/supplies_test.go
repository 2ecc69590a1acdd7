//go:build realnodes && linux

package realnodes

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"muster.dev/muster/test/rig"
)

const guestBuilder = "./build-guest.sh"

// supply returns the path of something that was built for this run.
func supply(parts ...string) string {
	return filepath.Join(rig.Supplies(), filepath.Join(parts...))
}

// withSupplies calls use with a folder that has muster, the controller's image, and in guest what guestBuilder makes.
func withSupplies(use func(folder string) error) error {
	folder, err := os.MkdirTemp("", "muster-realnodes-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	var builds errgroup.Group
	builds.Go(func() error { return linkGuest(filepath.Join(folder, "guest")) })
	builds.Go(func() error {
		// One after the other, the two builds compile what they share only once.
		if err := run("go", "build", "-trimpath", "-ldflags=-s -w", "-o", folder, "../../cmd/muster"); err != nil {
			return err
		}
		return run("go", "run", "../../deploy/image", "-arch=amd64", "-o", filepath.Join(folder, "controller.tar"))
	})
	if err := builds.Wait(); err != nil {
		return err
	}
	return use(folder)
}

// linkGuest builds the guest unless the user's cache has one from the same script.
func linkGuest(link string) error {
	script, err := os.ReadFile(guestBuilder)
	if err != nil {
		return err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	guest := filepath.Join(cache, "muster-realnodes", fmt.Sprintf("%.8x", sha256.Sum256(script)))
	if _, err := os.Stat(guest); err != nil {
		if err := run(guestBuilder, guest); err != nil {
			return err
		}
	}
	return os.Symlink(guest, link)
}

func run(program string, args ...string) error {
	cmd := exec.Command(program, args...)
	// This is how a release is built, so muster and the image share their packages.
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
