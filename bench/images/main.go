// Command images measures what --images costs: a first pull, a run with the image cached, and the disk of many pods.
// It needs Linux, skopeo and umoci, and pulls from a registry of its own on loopback.
package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"muster.dev/muster/bench/rig"
	"muster.dev/muster/internal/local/sandbox"
)

var (
	mebibytes = flag.Int("mib", 1024, "size of the image's files, in MiB")
	pulls     = flag.Int("pulls", 3, "first pulls of each side")
	runs      = flag.Int("runs", 7, "one-pod runs of each side")
	pods      = flag.Int("pods", 100, "pods that run at once")
)

type bench struct {
	binaries   rig.Binaries
	dir, image string
}

func main() {
	flag.Parse()
	rig.Main(func(ctx context.Context, binaries rig.Binaries) error {
		dir, err := os.MkdirTemp("", "muster-bench-")
		if err != nil {
			return err
		}
		defer func() { _ = sandbox.RemoveFromOutside(dir) }()
		registry := startRegistry(dir)
		defer registry.Close()
		b := bench{binaries: binaries, dir: dir, image: registry.Listener.Addr().String() + "/large:1"}
		if err := os.Setenv("XDG_CACHE_HOME", b.path("cache")); err != nil {
			return err
		}
		if err := pushImage(dir, b.image, *mebibytes<<20); err != nil {
			return err
		}
		for _, measure := range []func(context.Context) error{b.firstPull, b.cachedRun, b.manyPods} {
			if err := measure(ctx); err != nil {
				return err
			}
			fmt.Println()
		}
		return nil
	})
}

func (b bench) path(name string) string { return filepath.Join(b.dir, name) }

// firstPull leaves the image in the cache.
func (b bench) firstPull(ctx context.Context) error {
	const peers = `skopeo copy --quiet --src-tls-verify=false "docker://$0" oci:layout:large &&
		umoci unpack $([ "$(id -u)" = 0 ] || echo --rootless) --image layout:large bundle`
	var ours, theirs []time.Duration
	var peak int64
	for range *pulls {
		for _, name := range []string{"cache", "layout", "bundle"} {
			if err := sandbox.RemoveFromOutside(b.path(name)); err != nil {
				return err
			}
		}
		took, _, err := b.measure(exec.CommandContext(ctx, "sh", "-c", peers, b.image))
		if err != nil {
			return err
		}
		theirs = append(theirs, took)
		took, memory, err := b.measure(exec.CommandContext(ctx, b.binaries.Path("muster"), "images", "pull", b.image))
		if err != nil {
			return err
		}
		ours = append(ours, took)
		peak = max(peak, memory)
	}
	rig.PrintHeader(fmt.Sprintf("first pull of %d MiB", *mebibytes), "its memory", "skopeo copy and umoci unpack")
	rig.PrintRow(seconds(rig.Median(ours)), inMiB(peak), seconds(rig.Median(theirs)))
	return nil
}

// measure returns a command's time, and the sum of the peak memory of its process and its children.
func (b bench) measure(cmd *exec.Cmd) (took time.Duration, memory int64, err error) {
	// Neither side pays for the writes that the other has left pending.
	syscall.Sync()
	var output strings.Builder
	cmd.Dir = b.dir
	cmd.Stderr = &output
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, 0, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case <-time.After(50 * time.Millisecond):
			memory = max(memory, peakMemory(cmd.Process.Pid))
		case err := <-ended:
			if err != nil {
				return 0, 0, fmt.Errorf("%s: %w\n%s", cmd, err, &output)
			}
			return time.Since(start), memory, nil
		}
	}
}

func peakMemory(pid int) int64 {
	_, total := rig.Usage(pid)
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for text := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(text)
			total += peakMemory(child)
		}
	}
	return total
}

func (b bench) job(pods int, script string) string {
	const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: bench}, spec: {parallelism: %d, template: {spec: {
  restartPolicy: Never, containers: [{name: main, image: %q, command: [/bin/sh, -c, %q]}]}}}}`
	return fmt.Sprintf(job, pods, b.image, script)
}

// withImages lends the image this machine's programs, so that both sides run the same one.
func withImages() []string {
	flags := []string{"--images"}
	for _, dir := range []string{"/bin", "/lib", "/lib64", "/usr"} {
		if _, err := os.Stat(dir); err == nil {
			flags = append(flags, "--mount="+dir+":"+dir+":ro")
		}
	}
	return flags
}

func (b bench) cachedRun(ctx context.Context) error {
	var without, with []time.Duration
	for range *runs {
		took, err := b.binaries.TimeRun(ctx, b.job(1, "true"))
		if err != nil {
			return err
		}
		without = append(without, took)
		took, err = b.binaries.TimeRun(ctx, b.job(1, "true"), withImages()...)
		if err != nil {
			return err
		}
		with = append(with, took)
	}
	rig.PrintHeader("one-pod run", "with the image cached", "difference")
	rig.PrintRow(seconds(rig.Median(without)), seconds(rig.Median(with)), seconds(rig.Median(with)-rig.Median(without)))
	return nil
}

// manyPods measures the disk while all pods run, each having read from the image and written to it.
func (b bench) manyPods(ctx context.Context) error {
	if err := os.Mkdir(b.path("cluster"), 0o700); err != nil {
		return err
	}
	const script = "cat /data/0/0/0 >/dev/null && echo >/written && echo started && exec sleep 1000"
	run := exec.CommandContext(ctx, b.binaries.Path("muster"), append([]string{"run", "-"}, withImages()...)...)
	run.Env = append(os.Environ(), "TMPDIR="+b.path("cluster"))
	run.Stdin = strings.NewReader(b.job(*pods, script))
	output, err := run.StdoutPipe()
	if err != nil {
		return err
	}
	if err := run.Start(); err != nil {
		return err
	}
	defer func() {
		_ = run.Process.Signal(os.Interrupt)
		_ = run.Wait()
	}()
	lines := bufio.NewReader(output)
	for range *pods {
		line, err := lines.ReadString('\n')
		if err != nil || !strings.HasSuffix(line, "started\n") {
			return fmt.Errorf("a pod did not start: %q", line)
		}
	}
	rig.PrintHeader("disk of the cache", fmt.Sprintf("disk of %d running pods", *pods))
	rig.PrintRow(inMiB(diskUsage(b.path("cache"))), inMiB(diskUsage(b.path("cluster/*/pods"))))
	return nil
}

func diskUsage(pattern string) (bytes int64) {
	dirs, _ := filepath.Glob(pattern)
	for _, dir := range dirs {
		// An overlay's work folder is closed to an ordinary user, and holds no data.
		_ = filepath.Walk(dir, func(_ string, info os.FileInfo, err error) error {
			if err == nil {
				bytes += info.Sys().(*syscall.Stat_t).Blocks * 512
			}
			return nil
		})
	}
	return bytes
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

func inMiB(bytes int64) string { return fmt.Sprintf("%d MiB", bytes>>20) }
