// Package connect turns a parameter file's login into a target or a source.
//
// It opens no connection. Its errors are *apply.Error: of ClassCredentials for
// a credential that cannot be had, and of ClassSetup for anything else. None
// shows a password, or any text that might hold one.
package connect

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/oracle"
	"github.com/cairn-cdc/cairn/apply/postgres"
	"github.com/cairn-cdc/cairn/apply/sqlite"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/param"
)

// Credential is a login with its alias looked up. Any part may be empty.
type Credential struct {
	// Database is spelled as TARGETDB is.
	Database param.Secret
	User     string
	Password param.Secret
}

// Resolve looks up a login's alias. What the parameter file says beats what the alias says.
func Resolve(h home.Home, login param.Login) (Credential, error) {
	if login.Encrypted.Line != 0 {
		return Credential{}, credentialsf("%s: cairn cannot decrypt a password made with ENCRYPTKEY; "+
			"put the password in %s and use USERIDALIAS", login.Encrypted.Origin(), CredentialsFile(h))
	}
	var stored Credential
	if login.Alias.Value != "" {
		var err error
		if stored, err = lookUp(h, login); err != nil {
			return Credential{}, err
		}
	}
	user := login.User.Value
	if login.Service != "" {
		user += "@" + login.Service
	}
	return Credential{
		Database: cmp.Or(login.Database.Value, stored.Database),
		User:     cmp.Or(user, stored.User),
		Password: cmp.Or(login.Password.Value, stored.Password),
	}, nil
}

func credentialsf(format string, args ...any) error {
	return &apply.Error{Code: errpolicy.Code{Class: errpolicy.ClassCredentials}, Message: fmt.Sprintf(format, args...)}
}

// product is a make of database.
type product uint8

const (
	postgreSQL product = iota
	sqLite
	oracleDB
)

var schemes = map[string]product{"postgres": postgreSQL, "postgresql": postgreSQL, "sqlite": sqLite, "oracle": oracleDB}

// address is a login in the terms of its product.
type address struct {
	product             product
	url, user, password string
}

// locate works out which database a file means.
func locate(h home.Home, f *param.File) (address, error) {
	c, err := Resolve(h, f.Login)
	if err != nil {
		return address{}, err
	}
	a := address{url: string(c.Database), user: c.User, password: string(c.Password)}
	scheme, rest, hasScheme := strings.Cut(a.url, ":")
	hasScheme = hasScheme && !strings.Contains(scheme, "=")
	user, service, hasService := strings.Cut(a.user, "@")
	known := true
	switch {
	case hasScheme:
		scheme = strings.ToLower(scheme)
		a.product, known = schemes[scheme]
		known = known && (a.product == sqLite || strings.HasPrefix(rest, "//"))
		a.url = scheme + ":" + rest
	case a.url != "":
		// As a database's name, SQL*Plus's user/password@service would be shown in messages.
		known = strings.Contains(a.url, "=") || !strings.ContainsAny(a.url, "/@")
	case hasService:
		a.product, a.url, a.user = oracleDB, oracle.Scheme+service, user
	case cmp.Or(os.Getenv("TWO_TASK"), os.Getenv("ORACLE_SID")) != "":
		a.product, a.url = oracleDB, oracle.Scheme
	case cmp.Or(os.Getenv("PGDATABASE"), os.Getenv("PGSERVICE")) == "":
		return a, apply.Setupf("%s: no database is named; add %s 'postgres://host/database'", origin(f), keyword(f))
	}
	if !known {
		return a, apply.Setupf("%s: the database must start with postgres://, oracle:// or sqlite:, "+
			"or be the name of a PostgreSQL database", origin(f))
	}
	return a, nil
}

func keyword(f *param.File) string {
	if f.Kind == param.KindExtract {
		return "SOURCEDB"
	}
	return "TARGETDB"
}

// origin returns the line that names the database.
func origin(f *param.File) string {
	for _, pos := range []param.Pos{f.Login.Database.Pos, f.Login.Alias.Pos, f.Login.User.Pos} {
		if pos.Line != 0 {
			return pos.Origin()
		}
	}
	return f.Path
}

// Target returns the database that a Replicat's file names.
func Target(h home.Home, f *param.File) (apply.Target, error) {
	a, err := locate(h, f)
	if err != nil {
		return nil, err
	}
	options := apply.TargetOptions{URL: a.url, User: a.user, Password: a.password, Group: f.Group}
	if f.Replicat != nil {
		options.FireTriggers, options.Tag = f.Replicat.FireTriggers.Value, f.Replicat.Tag.Value
	}
	target, err := a.target(h, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin(f), err)
	}
	return target, nil
}

func (a address) target(h home.Home, options apply.TargetOptions) (apply.Target, error) {
	switch a.product {
	case sqLite:
		if path, _ := sqlite.Path(a.url); path != "" {
			options.URL = sqlite.Scheme + h.Path(path)
		}
		return sqlite.New(options)
	case oracleDB:
		return oracle.New(options)
	}
	config, err := a.postgresConfig()
	if err != nil {
		return nil, err
	}
	options.URL = config.ConnString()
	return postgres.New(options)
}

// Source returns the PostgreSQL database that an Extract's file names.
func Source(h home.Home, f *param.File) (*pgx.ConnConfig, error) {
	a, err := locate(h, f)
	if err != nil {
		return nil, err
	}
	if a.product != postgreSQL {
		return nil, apply.Setupf("%s: an Extract captures only from PostgreSQL; "+
			"changes from other databases reach a trail through cairn trail import", origin(f))
	}
	config, err := a.postgresConfig()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin(f), err)
	}
	return config, nil
}
