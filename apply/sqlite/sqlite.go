// Package sqlite applies changes to an SQLite file.
//
// Other processes may read and write the file meanwhile. A commit is durable,
// a value is stored so that it reads back equal or is refused, and no trigger,
// cascade or conflict clause acts unless the user asked for triggers to fire.
package sqlite

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/catalog"
	"github.com/cairn-cdc/cairn/apply/internal/rowsql"
	"github.com/cairn-cdc/cairn/apply/sqlite/internal/capi"
	"github.com/cairn-cdc/cairn/errpolicy"
)

// Scheme starts the URL of an SQLite target. The rest is the file's path.
const Scheme = "sqlite:"

const (
	// busyTimeout is how long a call waits for a lock before it reports LockTimeout.
	busyTimeout = 5 * time.Second
	// cachedStatements is enough for a few shapes on each of several hundred tables.
	cachedStatements = 2000
)

type target struct {
	apply.TargetOptions
	path string
	// turn is held by the connection that writes. SQLite's own lock is polled,
	// so a busy applier would keep a heartbeat from ever getting it.
	turn chan struct{}
}

// Path returns the file that a URL names, as in sqlite:FILE or sqlite:///FILE.
func Path(url string) (path string, ok bool) {
	if len(url) < len(Scheme) || !strings.EqualFold(url[:len(Scheme)], Scheme) {
		return "", false
	}
	return strings.TrimPrefix(url[len(Scheme):], "//"), true
}

// New returns the target for a URL of the form sqlite:FILE. It does not touch the file.
func New(options apply.TargetOptions) (apply.Target, error) {
	path, ok := Path(options.URL)
	if !ok || path == "" {
		return nil, apply.Setupf("an SQLite target is written sqlite:FILE")
	}
	// An absolute path cannot be taken for a URI or for ":memory:".
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, apply.Setupf("SQLite database: %v", err)
	}
	return &target{TargetOptions: options, path: path, turn: make(chan struct{}, 1)}, nil
}

func (*target) Writers() int { return 1 }

type conn struct {
	*target
	db *capi.DB
	// file is what path named when db was opened.
	file       fs.FileInfo
	statements *rowsql.Cache[*capi.Stmt]
	tx         transaction
	durable    bool
	schema     *schema
	watch      catalog.Watch
	// fresh is the schema version at which watch last found no change.
	fresh int64
	claim *flock.Flock
}

func (t *target) Connect(ctx context.Context) (apply.Conn, error) {
	file, err := os.Stat(t.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, apply.Setupf("SQLite database %s does not exist; create it with its tables, or correct TARGETDB", t.path)
	case err != nil:
		return nil, apply.Setupf("SQLite database: %v", err)
	}
	db, err := capi.Open(t.path)
	if err != nil {
		return nil, t.classify(err)
	}
	c := &conn{target: t, db: db, file: file, statements: rowsql.NewCache(cachedStatements, (*capi.Stmt).Close)}
	if err := c.call(ctx, c.configure); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *conn) configure() error {
	c.db.SetBusyTimeout(busyTimeout)
	// A cache of 64 MiB holds the pages that a batch touches. Checkpointing
	// every 40 MB copies a page that many batches write only once.
	err := c.db.Exec(`PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -65536;
		PRAGMA wal_autocheckpoint = 10000; PRAGMA journal_size_limit = 67108864`)
	if err != nil {
		return err
	}
	if c.FireTriggers {
		return c.db.Exec("PRAGMA foreign_keys = ON")
	}
	if err := c.db.Exec("PRAGMA foreign_keys = OFF"); err != nil {
		return err
	}
	return c.db.DisableTriggers()
}

// call runs work so that the context can interrupt it, and classifies its error.
func (c *conn) call(ctx context.Context, work func() error) error {
	if c.db == nil {
		return apply.Errorf(errpolicy.ConnectionLost, "the connection to %s is closed", c.path)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, c.db.Interrupt)()
	err := work()
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	err = c.classify(err)
	c.noteFailure(err)
	return err
}

// prepared returns the cached statement of a shape.
func (c *conn) prepared(shape rowsql.Shape, sql func() string) (*capi.Stmt, error) {
	return c.statements.Get(shape, func() (*capi.Stmt, error) { return c.db.Prepare(sql()) })
}

// each runs a query of the package's own, and calls visit on each row.
func (c *conn) each(sql string, visit func(*capi.Stmt) error, args ...capi.Value) error {
	stmt, err := c.prepared(rowsql.ShapeOf(nil, sql), func() string { return sql })
	if err != nil {
		return err
	}
	return run(stmt, args, visit)
}

// errEnough ends a run early, without failing it.
var errEnough = errors.New("no more rows are wanted")

// run binds args, calls visit on each row if it is not nil, and resets the statement.
func run(stmt *capi.Stmt, args []capi.Value, visit func(*capi.Stmt) error) error {
	defer stmt.Reset()
	for i, v := range args {
		if err := stmt.Bind(i+1, v); err != nil {
			return err
		}
	}
	for {
		more, err := stmt.Step()
		if more && visit != nil {
			err = visit(stmt)
		}
		if errors.Is(err, errEnough) {
			return nil
		}
		if err != nil || !more {
			return err
		}
	}
}

// Claim locks a file beside the database. The file is never removed, since
// that would let two processes lock different files under one name.
func (c *conn) Claim(context.Context) (bool, error) {
	if c.claim == nil {
		path, err := filepath.EvalSymlinks(c.path)
		if err != nil {
			return false, apply.Setupf("SQLite database: %v", err)
		}
		c.claim = flock.New(path+"-cairn-"+url.PathEscape(strings.ToLower(c.Group))+".lock", flock.SetPermissions(0o644))
	}
	held, err := c.claim.TryLock()
	if err != nil {
		return false, fileError("lock the group", err)
	}
	return held, nil
}

// Evict does nothing: one process cannot end another's connection to a file.
func (*conn) Evict(context.Context) error { return nil }

func (c *conn) Close() error {
	if c.db == nil {
		return nil
	}
	c.statements.Clear()
	c.db.Close()
	c.db = nil
	c.endTransaction()
	if c.claim != nil {
		return c.claim.Close()
	}
	return nil
}
