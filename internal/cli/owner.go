package cli

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"

	"github.com/cairn-cdc/cairn/internal/home"
)

// becomeOwner makes root act as the account whose groups run in a home. Files
// that root left there would be closed to them.
func becomeOwner(h home.Home) error {
	var folder syscall.Stat_t
	if os.Geteuid() != 0 || syscall.Stat(h.Path("dirpcs"), &folder) != nil || folder.Uid == 0 {
		return nil //nolint:nilerr // a home in which nothing has run has no owner yet
	}
	gid, groups := int(folder.Gid), []int{}
	if account, err := user.LookupId(strconv.Itoa(int(folder.Uid))); err == nil {
		gid, _ = strconv.Atoi(account.Gid)
		ids, _ := account.GroupIds() // without them, the account can only do less
		for _, id := range ids {
			if n, err := strconv.Atoi(id); err == nil {
				groups = append(groups, n)
			}
		}
		_ = os.Setenv("HOME", account.HomeDir) // for its .pgpass
	}
	if err := errors.Join(syscall.Setgroups(groups), syscall.Setgid(gid), syscall.Setuid(int(folder.Uid))); err != nil {
		return fmt.Errorf("act as user %d, who owns %s: %w", folder.Uid, h, err)
	}
	return nil
}
