package node

import (
	"bytes"
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/moby/sys/user"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/securitycontext"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/local/profile"
)

// accounts are the content of an image's /etc/passwd and /etc/group.
type accounts struct{ passwd, group []byte }

// readAccounts must be called in the container.
func readAccounts() accounts {
	return accounts{passwd: readAccountFile("/etc/passwd"), group: readAccountFile("/etc/group")}
}

// readAccountFile returns nothing for what is no regular file. Opening a pipe would never return.
func readAccountFile(path string) []byte {
	const longest = 16 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > longest {
		return nil
	}
	data, _ := os.ReadFile(path)
	return data
}

// identity is who a container's processes are.
type identity struct {
	uid, gid int64
	groups   []int64
	home     string
}

// identityOf combines an image's USER with the security contexts, as a kubelet and containerd do.
func identityOf(pod *corev1.Pod, container *corev1.Container, imageUser string, known accounts) (identity, error) {
	security := securitycontext.DetermineEffectiveSecurityContext(pod, container)
	name, group, _ := strings.Cut(imageUser, ":")
	if security.RunAsUser != nil {
		name = strconv.FormatInt(*security.RunAsUser, 10)
		group = ""
	}
	if security.RunAsGroup != nil {
		group = strconv.FormatInt(*security.RunAsGroup, 10)
	}
	name = cmp.Or(name, "0")
	found, err := known.find(name + ":" + group)
	if err != nil {
		return identity{}, err
	}
	who := identity{uid: int64(found.Uid), gid: int64(found.Gid), home: found.Home}
	podSecurity := ptr.Deref(pod.Spec.SecurityContext, corev1.PodSecurityContext{})
	who.groups = append([]int64{who.gid}, podSecurity.SupplementalGroups...)
	if podSecurity.FSGroup != nil {
		who.groups = append(who.groups, *podSecurity.FSGroup)
	}
	if ptr.Deref(podSecurity.SupplementalGroupsPolicy, "") != corev1.SupplementalGroupsPolicyStrict {
		// Memberships are only looked up for a user without an explicit group.
		member, err := known.find(name)
		if err != nil {
			return identity{}, err
		}
		for _, gid := range member.Sgids {
			who.groups = append(who.groups, int64(gid))
		}
	}
	slices.Sort(who.groups)
	who.groups = slices.Compact(who.groups)
	return who, nil
}

func (a accounts) find(userAndGroup string) (*user.ExecUser, error) {
	defaults := &user.ExecUser{Home: "/"}
	return user.GetExecUser(userAndGroup, defaults, bytes.NewReader(a.passwd), bytes.NewReader(a.group))
}

// credential returns nil if the processes stay as the node is, and so keep the user's own groups for --mount.
// Root stands in for an ID that pods do not have.
func (i identity) credential(users profile.Users) *syscall.Credential {
	plainRoot := i.uid == 0 && slices.Equal(i.groups, []int64{0})
	if users.OnlyRoot() || plainRoot {
		return nil
	}
	credential := &syscall.Credential{Uid: uint32(users.UIDs.OrRoot(i.uid)), Gid: uint32(users.GIDs.OrRoot(i.gid))}
	for _, gid := range i.groups {
		credential.Groups = append(credential.Groups, uint32(users.GIDs.OrRoot(gid)))
	}
	return credential
}
