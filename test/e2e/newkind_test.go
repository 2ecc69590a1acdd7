package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/test/e2e/bell"
)

// withBells makes a process of the test binary a Muster that has one more line in its list of kinds.
const withBells = "MUSTER_TEST_BELLS"

func init() {
	if os.Getenv(withBells) != "" {
		kinds.All = append(kinds.All, bell.Definition)
	}
}

// The controller and the user have only the rights that follow from the list, so a missing one fails the test.
func TestANewKindIsOneFolderAndOneLine(t *testing.T) {
	t.Parallel()
	server := startAPIServer(t)
	extended := append(slices.Clone(kinds.All), bell.Definition)
	admin := server.Kubeconfig()
	controller := kubeconfigWith(t, server, "controller", extended.ControllerRights())
	listJobs := rbacv1.PolicyRule{APIGroups: []string{"batch"}, Resources: []string{"jobs"}, Verbs: []string{"list"}}
	user := kubeconfigWith(t, server, "user", append(extended.ViewRights(), listJobs))
	editor := kubeconfigWith(t, server, "editor", extended.EditRights())

	awaitWithBells(t, admin, "", `created`, "kubectl", "create", "-f", "bell/crd.yaml")
	const front = "{apiVersion: example.com/v1, kind: Bell, metadata: {name: front}}"
	awaitWithBells(t, editor, front, `^bell/front submitted`, "muster", "submit", "-")
	awaitWithBells(t, user, "", `^bell/front +Waiting`, "muster", "list")

	cmd := exec.CommandContext(t.Context(), "muster", cluster.ChildCommand, string(cluster.MusterController),
		"--kinds=bells", "--kubeconfig="+controller,
		"--leader-elect=false", "--metrics-bind-address=0", "--health-probe-bind-address=0")
	cmd.Env = []string{withBells + "=1"}
	// A component runs for as long as its standard input is open.
	must(cmd.StdinPipe())(t)
	startProgram(t, cmd)
	awaitWithBells(t, user, "", `^bell/front +Succeeded`, "muster", "list")
	awaitWithBells(t, user, "", `^bell/front +Succeeded`, "muster", "list", "bells.example.com/front")
}

// kubeconfigWith returns the kubeconfig of a new user who has only these rights.
func kubeconfigWith(t *testing.T, server apiServer, name string, rules []rbacv1.PolicyRule) (path string) {
	rbac := server.client.RbacV1()
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: rules}
	must(rbac.ClusterRoles().Create(t.Context(), role, metav1.CreateOptions{}))(t)
	const binding = `
metadata: {name: %s}
roleRef: {kind: ClusterRole, name: %[1]s}
subjects: [{kind: User, name: %[1]s}]`
	createFrom(t, rbac.ClusterRoleBindings().Create, fmt.Sprintf(binding, name))
	config := must(clientcmd.LoadFromFile(server.Kubeconfig()))(t)
	for _, identity := range config.AuthInfos {
		identity.Impersonate = name
	}
	path = server.Path(name + "-kubeconfig")
	check(t, clientcmd.WriteToFile(*config, path))
	return path
}

// awaitWithBells repeats a program until its output matches.
func awaitWithBells(t *testing.T, kubeconfig, input, pattern string, command ...string) {
	t.Helper()
	env := append(os.Environ(), withBells+"=1", "KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+t.TempDir())
	check(t, eventually(t.Context(), func() error {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Env = env
		cmd.Stdin = strings.NewReader(input)
		output, _ := cmd.CombinedOutput()
		if !regexp.MustCompile("(?m)" + pattern).Match(output) {
			return fmt.Errorf("the output of %s does not match %s:\n%s", command, pattern, output)
		}
		return nil
	}))
}
