package preflight

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/local/profile"
)

// switchesUser matches the common programs that fail unless they can become another user.
var switchesUser = regexp.MustCompile(`(?:^|[\s/;&|("'])(sshd|apt|apt-get|su|sudo|gosu|runuser)(?:$|[\s;&|)"'])`)

// warnOfUsers says what a container will miss because isolated pods lack users.
func (c *check) warnOfUsers(
	item submit.Item,
	set workload.PodSet,
	field string,
	container *corev1.Container,
	image profile.Image,
) {
	gaps := c.missingIDs(set.Template.Spec, container, image)
	program := switchesUser.FindStringSubmatch(strings.Join(image.Command(container, asWritten), " "))
	if program != nil && c.Users.OnlyRoot() {
		gaps = append(gaps, program[1]+" will fail when it changes its user")
	}
	if len(gaps) == 0 {
		return
	}
	if c.Users.OnlyRoot() {
		c.warn(item.Obstacle(field, "pods have only one user here, so "+strings.Join(gaps, ", and "), c.Users.Remedy))
		return
	}
	problem := "the pods' range of users is too small, so " + strings.Join(gaps, ", and ")
	c.warn(item.Obstacle(field, problem, "Use lower IDs, or widen your range in /etc/subuid and /etc/subgid."))
}

// missingIDs describes the users and groups of a container for which root will stand in.
func (c *check) missingIDs(spec corev1.PodSpec, container *corev1.Container, image profile.Image) []string {
	pod := ptr.Deref(spec.SecurityContext, corev1.PodSecurityContext{})
	own := ptr.Deref(container.SecurityContext, corev1.SecurityContext{})
	var gaps []string
	need := func(setting string, ids profile.IDs, id *int64) {
		if id != nil && !ids.Has(*id) {
			gaps = append(gaps, fmt.Sprintf("root stands in for %s %d", setting, *id))
		}
	}
	runAsUser := cmp.Or(own.RunAsUser, pod.RunAsUser)
	need("runAsUser", c.Users.UIDs, runAsUser)
	need("runAsGroup", c.Users.GIDs, cmp.Or(own.RunAsGroup, pod.RunAsGroup))
	need("fsGroup", c.Users.GIDs, pod.FSGroup)
	if runAsUser != nil {
		return gaps
	}
	name, _, _ := strings.Cut(image.User, ":")
	if uid, err := strconv.ParseInt(name, 10, 64); err == nil {
		need("the image's USER", c.Users.UIDs, &uid)
	} else if c.Users.OnlyRoot() && !slices.Contains([]string{"", "root"}, name) {
		gaps = append(gaps, "root stands in for the image's USER "+name)
	}
	return gaps
}
