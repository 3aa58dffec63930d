//go:build cgo

package oracle

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"net/url"
	"strings"
	"time"

	"github.com/godror/godror"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/catalog"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// writers is as many transactions as are worth overlapping over a network.
const writers = 8

type target struct {
	apply.TargetOptions
	connector driver.Connector
}

// New returns the target that options name. It does not load Oracle's client library.
func New(options apply.TargetOptions) (apply.Target, error) {
	if options.Tag != "" {
		return nil, apply.Setupf("DBOPTIONS SETTAG cannot be obeyed on Oracle, where tagging needs a GoldenGate licence; " +
			"have the capture leave out this user instead")
	}
	params, err := connectionParams(options)
	if err != nil {
		return nil, err
	}
	options.Password = params.Password.Secret()
	return &target{TargetOptions: options, connector: godror.NewConnector(params)}, nil
}

// connectionParams splits the URL by hand, since what follows the user may be
// a TNS name, an Easy Connect string or a whole descriptor.
func connectionParams(options apply.TargetOptions) (params godror.ConnectionParams, err error) {
	place, ok := strings.CutPrefix(options.URL, Scheme)
	if !ok {
		return params, apply.Setupf("an Oracle target is written oracle://user@host:port/service")
	}
	var user, password string
	if at := strings.LastIndexByte(place, '@'); at >= 0 {
		user, password, _ = strings.Cut(place[:at], ":")
		place = place[at+1:]
		if strings.Contains(user, "/") {
			return params, apply.Setupf("in an Oracle URL, a colon comes between user and password, not a slash")
		}
		var errUser, errPassword error
		user, errUser = url.PathUnescape(user)
		if password, errPassword = url.PathUnescape(password); errUser != nil || errPassword != nil {
			return params, apply.Setupf("the Oracle URL is malformed; in a user or password, write %% as %%25")
		}
	}
	user, password = cmp.Or(options.User, user), cmp.Or(options.Password, password)
	if user == "/" {
		user = "" // SQL*Plus's way to ask for a wallet or the operating system's login
	}
	if user != "" && password == "" {
		// Trying would count towards locking the account.
		return params, apply.Errorf(errpolicy.LoginRejected,
			"no password is given for Oracle user %s; add PASSWORD, or use USERIDALIAS", user)
	}
	params.Username, params.Password, params.ConnectString = user, godror.NewPassword(password), place
	params.StandaloneConnection = sql.NullBool{Bool: true, Valid: true}
	params.Timezone = time.UTC
	return params, nil
}

func (*target) Writers() int { return writers }

type conn struct {
	*target
	*session
	// user is the default schema.
	user  string
	codec codec
	tx    transaction
	watch catalog.Watch
	// owners has each schema in which a name was looked up, and its state when watch last found no change.
	owners   map[string]ddlMark
	routines map[trail.Name]*routine
}

// sessionSettings free conversions from the client's and the server's locale.
// The formats are those in which values are bound.
var sessionSettings = []string{
	`ALTER SESSION SET TIME_ZONE = '+00:00' NLS_NUMERIC_CHARACTERS = '.,' NLS_CALENDAR = 'GREGORIAN' ` +
		`NLS_COMP = BINARY NLS_SORT = BINARY NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' ` +
		`NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF' NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF TZH:TZM'`,
	// A source may have deferred whatever can be deferred.
	"ALTER SESSION SET CONSTRAINTS = DEFERRED",
	// A commit in a procedure would part the rows from the checkpoint.
	"ALTER SESSION DISABLE COMMIT IN PROCEDURE",
}

func (t *target) Connect(ctx context.Context) (apply.Conn, error) {
	s, err := dial(ctx, t.connector)
	if err != nil {
		return nil, hide(err, t.Password)
	}
	c := &conn{target: t, session: s, owners: map[string]ddlMark{}, routines: map[trail.Name]*routine{}}
	if err := c.configure(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *conn) configure(ctx context.Context) error {
	for _, setting := range sessionSettings {
		if err := c.execOnce(ctx, setting); err != nil {
			return err
		}
	}
	if err := c.execOnce(ctx, "BEGIN DBMS_APPLICATION_INFO.SET_MODULE('cairn', :1); END;", c.action()); err != nil {
		return err
	}
	return c.lookUp(ctx, `SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA'), value FROM nls_database_parameters
WHERE parameter = 'NLS_CHARACTERSET'`, func(r fields) {
		c.user, c.codec = r.text(0), newCodec(r.text(1))
	})
}

// Close rolls back first, since Oracle commits when a session logs off in good order.
func (c *conn) Close() error {
	_ = c.Rollback(context.Background()) // fails only if the session is gone, and its work with it
	return c.close()
}

// qualified gives a name the default schema if it has none.
func (c *conn) qualified(name trail.Name) trail.Name {
	return trail.Name{Schema: cmp.Or(name.Schema, c.user), Table: name.Table}
}
