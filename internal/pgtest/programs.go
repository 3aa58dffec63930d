package pgtest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
)

// installations are where packages put PostgreSQL's server programs when not on PATH.
var installations = []string{
	"/usr/lib/postgresql/*/bin/initdb",
	"/usr/pgsql-*/bin/initdb",
	"/usr/libexec/postgresql*/initdb",
	"/opt/homebrew/opt/postgresql*/bin/initdb",
	"/usr/local/opt/postgresql*/bin/initdb",
	"/usr/local/pgsql/bin/initdb",
}

// Bin returns the folder of PostgreSQL's programs: CAIRN_PGBIN if that is set,
// else the one whose initdb is on PATH, else the newest that a package installed.
func Bin() (string, error) {
	if dir := os.Getenv("CAIRN_PGBIN"); dir != "" {
		if _, err := exec.LookPath(filepath.Join(dir, "initdb")); err != nil {
			return "", fmt.Errorf("CAIRN_PGBIN: %w", err)
		}
		return filepath.Abs(dir)
	}
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path)
		return filepath.Dir(path), err
	}
	for _, pattern := range installations {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			newest := slices.MaxFunc(found, func(a, b string) int { return cmp.Compare(major(a), major(b)) })
			return filepath.Dir(newest), nil
		}
	}
	return "", errors.New("PostgreSQL's initdb was not found: `make test` installs it, or set CAIRN_PGBIN to its folder")
}

var digits = regexp.MustCompile(`\d+`)

// major reads the version in an installation's path; it is 0 if there is none.
func major(path string) int {
	n, _ := strconv.Atoi(digits.FindString(path))
	return n
}

// serverAccount returns who runs the server, which refuses to be root. Nil is the caller.
func serverAccount() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		account, err = user.Lookup("nobody")
	}
	if err != nil {
		return nil, fmt.Errorf("find an account other than root for PostgreSQL: %w", err)
	}
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}
