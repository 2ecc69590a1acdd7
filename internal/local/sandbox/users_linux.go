package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	osuser "os/user"
	"strconv"
	"sync"

	"github.com/moby/sys/user"

	"muster.dev/muster/internal/local/profile"
)

var users = sync.OnceValue(findUsers)

// Users returns the users that exist in the namespaces which Start makes.
func Users() profile.Users { return users() }

func findUsers() profile.Users {
	find := subordinateUsers
	if os.Geteuid() == 0 {
		find = ownUsers
	}
	found := find()
	if found.OnlyRoot() {
		return found
	}
	// Only trying tells whether a range is allowed. In a container, newuidmap often lacks the capability.
	probe := exec.Command("/bin/sh", "-c", ":")
	if _, err := start(probe, found); err != nil {
		return profile.Users{Remedy: fmt.Sprintf("This machine refuses a range of users: %v.", err)}
	}
	_ = probe.Wait()
	return found
}

// ownUsers gives root's pods every user that root has, each as itself.
func ownUsers() profile.Users {
	uids := identityOf(user.CurrentProcessUIDMap())
	gids := identityOf(user.CurrentProcessGIDMap())
	if !uids.Has(1) || !gids.Has(1) {
		return profile.Users{Remedy: "Run Muster outside this user namespace, which has only one user."}
	}
	return profile.Users{UIDs: uids, GIDs: gids}
}

func identityOf(mappings []user.IDMap, err error) profile.IDs {
	if err != nil {
		return nil
	}
	var ids profile.IDs
	for _, mapping := range mappings {
		ids = append(ids, profile.IDRange{Pod: mapping.ID, Host: mapping.ID, Size: mapping.Count})
	}
	return ids
}

// subordinateUsers makes this user the pods' root, and gives them the ranges that the administrator has set aside.
func subordinateUsers() profile.Users {
	name := strconv.Itoa(os.Geteuid())
	if account, err := osuser.Current(); err == nil {
		name = account.Username
	}
	uids := subordinateIDs("/etc/subuid", name, os.Geteuid())
	gids := subordinateIDs("/etc/subgid", name, os.Getegid())
	_, uidToolErr := exec.LookPath("newuidmap")
	_, gidToolErr := exec.LookPath("newgidmap")
	const install = "install newuidmap (the package uidmap or shadow-utils)"
	switch {
	case !uids.Has(1) || !gids.Has(1):
		const free = "1000000-1065535"
		grant := fmt.Sprintf("sudo usermod --add-subuids %s --add-subgids %[1]s %s", free, name)
		return profile.Users{Remedy: "To get a range, " + install + " and add unused IDs to /etc/subuid: " + grant}
	case errors.Join(uidToolErr, gidToolErr) != nil:
		return profile.Users{Remedy: "To use your range in /etc/subuid, " + install + "."}
	default:
		return profile.Users{UIDs: uids, GIDs: gids}
	}
}

func subordinateIDs(file, name string, own int) profile.IDs {
	// A file that is missing grants nothing.
	granted, _ := user.ParseSubIDFileFilter(file, func(entry user.SubID) bool {
		return entry.Name == name || entry.Name == strconv.Itoa(os.Geteuid())
	})
	ids := profile.IDs{{Pod: 0, Host: int64(own), Size: 1}}
	next := int64(1)
	for _, entry := range granted {
		ids = append(ids, profile.IDRange{Pod: next, Host: entry.SubID, Size: entry.Count})
		next += entry.Count
	}
	return ids
}
