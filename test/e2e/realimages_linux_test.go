//go:build images

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"muster.dev/muster/internal/local/image/imagetest"
)

// account is who runs Muster in TestImagesOfOtherTools.
type account struct {
	name string
	uid  int
	// subordinate is the content of /etc/subuid and /etc/subgid.
	subordinate string
}

func (a account) hasRange() bool { return a.uid == 0 || a.subordinate != "" }

// TestImagesOfOtherTools needs root, micromamba and what install-image-tools.sh installs.
func TestImagesOfOtherTools(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Fatal("this test builds images and acts as other users: run it with 'go test -exec sudo'")
	}
	dir := sharedFolder(t)
	host := startDockerRegistry(t, dir)
	shell(t, dir, "cp", must(exec.LookPath("muster"))(t), "muster")
	shell(t, dir, must(filepath.Abs("testdata/realimages/build.sh"))(t), host, "user:password")
	pi := string(must(os.ReadFile("../../examples/pi-in-its-image.yaml"))(t))
	mpi := string(must(os.ReadFile("testdata/realimages/mpi.yaml"))(t))
	users := string(must(os.ReadFile("testdata/realimages/users.yaml"))(t))
	inRegistry := strings.NewReplacer("image: none", "image: none", "image: ", "image: "+host+"/").Replace
	const digits = `\] 3\.14159265358979323846\d{985}\d{985}780275901\n`

	for _, who := range []account{
		{name: "root"},
		{name: "ranged", uid: 60001, subordinate: "ranged:3000000:65536\n"},
		{name: "alone", uid: 60002},
	} {
		t.Run(who.name, func(t *testing.T) {
			muster := loginAs(t, who, dir, host)
			requireRun(t, muster(inRegistry(pi), "run", "--images", "-"), 0, digits)
			if who.hasRange() {
				workers := []string{`\] mpi-worker-0\n`, `\] mpi-worker-1\n`}
				requireRun(t, muster(inRegistry(mpi), "run", "--images", "--timeout=2m", "-"), 0, workers...)
				requireRun(t, muster(inRegistry(users), "run", "--images", "--output-dir=out", "-"), 0,
					`/apt\] installed by apt\n`, `/image\] nobody 65534:2000\n`, `/host\] 1234 1234:2000\n`)
				saved := shell(t, dir, "find", who.name+"/out", "-type", "f", "-uid", fmt.Sprint(who.uid))
				check(t, matchAll(saved, []string{`out/default/data/a/file`, `out/default/data/b`}))
			} else {
				requireRun(t, muster(inRegistry(mpi), "run", "--images", "--timeout=2m", "-"), 1,
					`Warning: .*only one user here, so sshd will fail.*\n.*usermod --add-subuids \S+ \S+ \S+ alone\n`)
			}
			requireRun(t, muster("", "images", "prune"), 0, `Removed .*/perl:5.34.0\n`, `Freed \d+.*MB`)
			left := shell(t, dir, "find", who.name, "-path", "*/layers/*", "-o", "-path", "*/tmp/*")
			if left != "" {
				t.Errorf("the cache or the temporary folder still has:\n%s", left)
			}
		})
	}

	t.Run("archives", func(t *testing.T) {
		muster := loginAs(t, account{name: "loader", uid: 60003}, dir, host)
		local := strings.NewReplacer("image: ", "image: localhost:1/", "bpi(2000)", "bpi(21)").Replace(pi)
		for _, archive := range []string{"docker.tar", "oci.tar"} {
			run := muster(local, "run", "--images", "--load-image", filepath.Join(dir, archive), "-")
			requireRun(t, run, 0, `Loaded `, `\] 3\.14159265358979323846\n`)
			requireRun(t, muster("", "images", "prune"), 0)
		}
	})
}

// sharedFolder returns a folder that other users can enter.
func sharedFolder(t *testing.T) string {
	dir := must(os.MkdirTemp("", "images-"))(t)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	check(t, os.Chmod(dir, 0o755))
	return dir
}

func shell(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, output)
	}
	return string(output)
}

func requireRun(t *testing.T, run *background, exitCode int, patterns ...string) {
	t.Helper()
	run.awaitExit(exitCode)
	check(t, matchAll(run.String(), patterns))
}

// startDockerRegistry returns the address of a registry on loopback that wants a password.
func startDockerRegistry(t *testing.T, dir string) string {
	hash := must(bcrypt.GenerateFromPassword([]byte("password"), bcrypt.MinCost))(t)
	check(t, os.WriteFile(filepath.Join(dir, "htpasswd"), append([]byte("user:"), hash...), 0o600))
	const config = `version: 0.1
http: {addr: "127.0.0.1:0"}
storage: {filesystem: {rootdirectory: storage}}
auth: {htpasswd: {realm: test, path: htpasswd}}
`
	check(t, os.WriteFile(filepath.Join(dir, "registry.yaml"), []byte(config), 0o600))
	cmd := exec.CommandContext(t.Context(), "docker-registry", "serve", "registry.yaml")
	cmd.Dir = dir
	return startProgram(t, cmd).awaitOutput(`listening on (127\.0\.0\.1:\d+)`)[0]
}

// becomeUser gives a command its own view of the accounts, so that this machine's stay as they are.
const becomeUser = `
for file in passwd subuid subgid; do mount --bind "$HOME/$file" /etc/$file; done
uid=$1
shift
TMPDIR=$HOME/tmp exec setpriv --reuid "$uid" --regid "$uid" --clear-groups "$@"
`

// loginAs gives an account a home with the registry's password, and returns a function that runs Muster as it.
func loginAs(t *testing.T, who account, dir, registry string) func(input string, args ...string) *background {
	home := filepath.Join(dir, who.name)
	shell(t, dir, "mkdir", "-p", home+"/.docker", home+"/tmp")
	for file, content := range map[string]string{
		"passwd":              fmt.Sprintf("%s:x:%d:%[2]d::%s:/bin/sh\n", who.name, who.uid, home),
		"subuid":              who.subordinate,
		"subgid":              who.subordinate,
		".docker/config.json": imagetest.DockerConfig(registry, "user", "password"),
	} {
		check(t, os.WriteFile(filepath.Join(home, file), []byte(content), 0o644))
	}
	shell(t, dir, "chown", "-R", fmt.Sprintf("%d:%[1]d", who.uid), home)
	return func(input string, args ...string) *background {
		become := []string{"--mount", "sh", "-ec", becomeUser, "sh", fmt.Sprint(who.uid), filepath.Join(dir, "muster")}
		cmd := exec.CommandContext(t.Context(), "unshare", append(become, args...)...)
		cmd.Dir = home
		cmd.Env = []string{"HOME=" + home, "PATH=/usr/bin:/usr/sbin", "XDG_CACHE_HOME=", "DOCKER_CONFIG="}
		cmd.Stdin = strings.NewReader(input)
		return startProgram(t, cmd)
	}
}
