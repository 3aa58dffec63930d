package test

import (
	"errors"
	"path/filepath"

	"github.com/cairn-cdc/cairn/internal/pgtest"
)

// wal2json starts a server that has the plug-in, which need not be the one that other tests use.
func (s *script) wal2json(args []string) error {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/lib/wal2json.so")
	if len(found) == 0 {
		return errors.New("this test needs Debian's postgresql-N-wal2json; test/install-tools.sh installs it")
	}
	bin := filepath.Join(found[0], "../../bin")
	c, err := pgtest.LaunchFrom(bin, pgtest.ForTests(nil))
	s.Check(err)
	s.cleanups = append(s.cleanups, c.Close)
	s.Setenv("WAL2JSON_BIN", bin)
	s.createDatabase(c, args[0])
	return nil
}
