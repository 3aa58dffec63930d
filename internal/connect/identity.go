package connect

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/cairn-cdc/cairn/apply/sqlite"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/param"
)

// Identity is what a login says about its database. Any part may be empty, and none is secret.
type Identity struct {
	Oracle             bool
	Name, User, Server string
}

// Identify describes a file's database. A login that Target would refuse has no identity.
func Identify(h home.Home, f *param.File) Identity {
	a, err := locate(h, f)
	if err != nil {
		return Identity{}
	}
	switch a.product {
	case sqLite:
		path, _ := sqlite.Path(a.url)
		return Identity{Name: path}
	case oracleDB:
		u, err := url.Parse(a.url)
		if err != nil || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return Identity{Oracle: true, User: a.user} // a password may have spilled into the other parts
		}
		name := cmp.Or(strings.TrimPrefix(u.Path, "/"), u.Hostname())
		return Identity{Oracle: true, Name: name, User: cmp.Or(a.user, u.User.Username()), Server: u.Hostname()}
	}
	config, err := a.postgresConfig()
	if err != nil {
		return Identity{}
	}
	return Identity{Name: cmp.Or(config.Database, config.User), User: config.User, Server: config.Host}
}
