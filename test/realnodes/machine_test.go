//go:build realnodes && linux

package realnodes

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"k8s.io/client-go/tools/clientcmd"

	"muster.dev/muster/internal/local/image/imagetest"
)

// machine is a virtual machine with a kubelet.
type machine struct {
	qemu *exec.Cmd
	// keyboard leads to a shell, once the kubelet has been started.
	keyboard io.Writer
}

// forEmulation are arguments for the kernel. On a busy host it would mistrust its timers, and fall back on a clock that
// takes a system call and an emulated device to read. The rest spares the CPU what protects nothing here.
const forEmulation = "no_timer_check tsc=reliable mitigations=off init_on_alloc=0 audit=0 apparmor=0 psi=0"

func nodeName(number int) string { return fmt.Sprint("node-", number) }

// boot starts the node 1 or 2, and does not wait for it.
func (b *bed) boot(t *testing.T, number int) {
	peer := 3 - number
	kernelArgs := "root=/dev/nvme0n1 rw rootwait init=/init console=ttyS0 quiet panic=-1 " + forEmulation +
		fmt.Sprintf(" node=%d peer=%d api_port=%s", number, peer, b.apiPort)
	const cable = "socket,id=peer,localaddr=127.0.0.1:700%d,udp=127.0.0.1:700%d"
	qemu := exec.Command("qemu-system-x86_64",
		"-accel", "tcg", "-cpu", "qemu64", "-smp", "1", "-m", "4G",
		"-nodefaults", "-no-reboot", "-display", "none", "-serial", "stdio",
		"-kernel", "guest/kernel", "-append", kernelArgs,
		// With a snapshot, the guest's writes go to a temporary file, and the disk stays as it was built.
		"-drive", "id=root,if=none,format=raw,snapshot=on,file=guest/disk", "-device", "nvme,drive=root,serial=root",
		"-drive", "if=virtio,format=raw,readonly=on,file="+b.writeSeed(t, number),
		"-device", "virtio-rng-pci",
		"-netdev", fmt.Sprintf("user,id=host,ipv6=off,hostfwd=tcp:%s:10250-:10250", nodeAddress(number)),
		"-device", "virtio-net-pci,netdev=host,romfile=",
		"-netdev", fmt.Sprintf(cable, number, peer),
		"-device", fmt.Sprintf("virtio-net-pci,netdev=peer,romfile=,mac=52:54:00:00:00:0%d", number),
	)
	console := must(os.Create(b.Path("logs/" + nodeName(number) + ".log")))(t)
	defer func() { _ = console.Close() }()
	qemu.Dir = supply()
	qemu.Stdout = console
	qemu.Stderr = console
	m := &machine{qemu: qemu, keyboard: must(qemu.StdinPipe())(t)}
	check(t, qemu.Start())
	b.machines[nodeName(number)] = m
}

func (m *machine) typeIn(command string) error {
	_, err := fmt.Fprintln(m.keyboard, command)
	return err
}

func (m *machine) powerOff() {
	_ = m.qemu.Process.Kill()
	_ = m.qemu.Wait()
}

// writeSeed returns the name of an archive among the supplies, which the guest unpacks in /seed.
func (b *bed) writeSeed(t *testing.T, number int) string {
	seed := t.TempDir()
	check(t, os.CopyFS(seed, os.DirFS("guest")))
	for _, file := range []string{b.Path("serving.crt"), b.Path("serving.key"), supply("controller.tar")} {
		check(t, os.WriteFile(filepath.Join(seed, filepath.Base(file)), must(os.ReadFile(file))(t), 0o600))
	}
	b.writeNodeKubeconfig(t, number, filepath.Join(seed, "kubeconfig"))
	writeWorkloadImage(t, filepath.Join(seed, "workload.tar"))
	file := must(os.Create(supply(nodeName(number) + ".tar")))(t)
	archive := tar.NewWriter(file)
	check(t, errors.Join(archive.AddFS(os.DirFS(seed)), archive.Close(), file.Close()))
	return filepath.Base(file.Name())
}

// writeNodeKubeconfig impersonates the node, so the Node authorizer and NodeRestriction apply to its kubelet.
func (b *bed) writeNodeKubeconfig(t *testing.T, number int, path string) {
	config := must(clientcmd.LoadFromFile(b.Kubeconfig()))(t)
	current := config.Contexts[config.CurrentContext]
	config.Clusters[current.Cluster].Server = fmt.Sprintf("https://%s:%s", hostAlias, b.apiPort)
	config.AuthInfos[current.AuthInfo].Impersonate = "system:node:" + nodeName(number)
	config.AuthInfos[current.AuthInfo].ImpersonateGroups = []string{"system:nodes"}
	check(t, clientcmd.WriteToFile(*config, path))
}

// writeWorkloadImage writes an image of busybox and OpenSSH. It idles by default, so it is the pause image too.
func writeWorkloadImage(t *testing.T, path string) {
	layer := must(tarball.LayerFromFile(supply("guest", "workload-layer.tar"), tarball.WithCompressedCaching))(t)
	config := v1.Config{
		Env: []string{"PATH=/usr/bin:/bin"},
		Cmd: []string{"sh", "-c", "trap 'exit 0' TERM; sleep 86400 & wait"},
	}
	image := imagetest.ImageFor(t, "amd64", config, layer)
	check(t, tarball.MultiRefWriteToFile(path, map[name.Reference]v1.Image{
		name.MustParseReference("example.com/tools:test"):     image,
		name.MustParseReference("registry.k8s.io/pause:3.10"): image,
	}))
}
