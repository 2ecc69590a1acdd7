package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"muster.dev/muster/internal/local/profile"
)

// Start starts a command as the root of a new user, mount and PID namespace, and returns its standard input.
// The command stays on the host's network, and in a process group of its own.
func Start(cmd *exec.Cmd) (io.WriteCloser, error) { return start(cmd, Users()) }

func start(cmd *exec.Cmd, users profile.Users) (io.WriteCloser, error) {
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Setpgid:    true,
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID,
	}
	switch {
	case users.OnlyRoot():
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	case os.Geteuid() == 0:
		cmd.SysProcAttr.UidMappings = mappingsOf(users.UIDs)
		cmd.SysProcAttr.GidMappings = mappingsOf(users.GIDs)
		cmd.SysProcAttr.GidMappingsEnableSetgroups = true
	default:
		return input, startWithMapTools(cmd, input, users)
	}
	return input, cmd.Start()
}

func mappingsOf(ids profile.IDs) []syscall.SysProcIDMap {
	var mappings []syscall.SysProcIDMap
	for _, r := range ids {
		mapping := syscall.SysProcIDMap{ContainerID: int(r.Pod), HostID: int(r.Host), Size: int(r.Size)}
		mappings = append(mappings, mapping)
	}
	return mappings
}

// startWithMapTools has a shell wait for the mappings. A program gets root's capabilities only if it is
// executed after they are written, and newuidmap can only write them for a process that already exists.
func startWithMapTools(cmd *exec.Cmd, input io.Writer, users profile.Users) error {
	cmd.Args = append([]string{"sh", "-c", `read -r _ && exec "$0" "$@"`, cmd.Path}, cmd.Args[1:]...)
	cmd.Path = "/bin/sh"
	if err := cmd.Start(); err != nil {
		return err
	}
	err := writeMappings("newuidmap", cmd.Process.Pid, users.UIDs)
	if err == nil {
		err = writeMappings("newgidmap", cmd.Process.Pid, users.GIDs)
	}
	if err == nil {
		_, err = io.WriteString(input, "\n")
	}
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	return err
}

func writeMappings(tool string, pid int, ids profile.IDs) error {
	args := []string{fmt.Sprint(pid)}
	for _, r := range ids {
		args = append(args, fmt.Sprint(r.Pod), fmt.Sprint(r.Host), fmt.Sprint(r.Size))
	}
	output, err := exec.Command(tool, args...).CombinedOutput()
	if err != nil && len(output) > 0 {
		return errors.New(string(bytes.TrimSpace(output)))
	}
	return err
}

// restrictions are the kernel settings by which distributions forbid user namespaces.
var restrictions = []struct{ setting, forbidding, allowing string }{
	{setting: "kernel.apparmor_restrict_unprivileged_userns", forbidding: "1", allowing: "0"},
	{setting: "kernel.unprivileged_userns_clone", forbidding: "0", allowing: "1"},
	{setting: "user.max_user_namespaces", forbidding: "0", allowing: "10000"},
}

// Explain says how to allow what failed with err.
func Explain(err error) string {
	for _, r := range restrictions {
		value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(r.setting, ".", "/"))
		if strings.TrimSpace(string(value)) == r.forbidding {
			return "This machine restricts user namespaces. To allow them: sudo sysctl " + r.setting + "=" + r.allowing
		}
	}
	if strings.Contains(err.Error(), syscall.ENOSYS.Error()) {
		return "Isolation needs Linux 5.12 or later."
	}
	return "Isolation needs user namespaces. In a container, allow them with " +
		"--security-opt seccomp=unconfined --security-opt systempaths=unconfined."
}
