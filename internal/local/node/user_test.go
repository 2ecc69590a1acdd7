package node

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestTheManifestAndTheImageDecideTheUser(t *testing.T) {
	known := accounts{
		passwd: []byte("root:x:0:0::/root:/bin/sh\napp:x:1000:1001::/home/app:/bin/sh\n"),
		group:  []byte("app:x:1001:\nvideo:x:44:app\nstaff:x:50:\n"),
	}
	for _, c := range []struct{ imageUser, pod, container, want string }{
		{want: "0:0 [0] /root"},
		{imageUser: "app", want: "1000:1001 [44 1001] /home/app"},
		{imageUser: "app:staff", want: "1000:50 [44 50] /home/app"},
		{imageUser: "7", want: "7:0 [0] /"},
		{imageUser: "app:staff", pod: "runAsUser: 0", want: "0:0 [0] /root"},
		{pod: "runAsUser: 5", container: "runAsUser: 1000", want: "1000:1001 [44 1001] /home/app"},
		{imageUser: "app", pod: "runAsGroup: 9", want: "1000:9 [9 44] /home/app"},
		{imageUser: "app", pod: "{fsGroup: 3, supplementalGroups: [4]}", want: "1000:1001 [3 4 44 1001] /home/app"},
		{imageUser: "app", pod: "supplementalGroupsPolicy: Strict", want: "1000:1001 [1001] /home/app"},
		{imageUser: "nobody", want: "unable to find user nobody: no matching entries in passwd file"},
	} {
		var pod corev1.Pod
		var container corev1.Container
		podErr := yaml.UnmarshalStrict([]byte(c.pod), &pod.Spec.SecurityContext)
		containerErr := yaml.UnmarshalStrict([]byte(c.container), &container.SecurityContext)
		if podErr != nil || containerErr != nil {
			t.Fatal(podErr, containerErr)
		}
		who, err := identityOf(&pod, &container, c.imageUser, known)
		got := fmt.Sprintf("%d:%d %v %s", who.uid, who.gid, who.groups, who.home)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
