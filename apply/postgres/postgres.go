// Package postgres is the apply.Target for PostgreSQL 14 and later.
//
// All that one call needs goes to the server in one flight, COPY included, so
// that round trips grow with batches and not with rows. Triggers and cascades
// are suppressed with session_replication_role, which also switches foreign
// keys and deferrable constraints off; the target audits those on request.
package postgres

import (
	"context"
	"hash/fnv"
	"math"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

const connectTimeout = 10 * time.Second

// keepAlive finds a dead peer of an idle connection, and keeps firewalls from forgetting it.
var keepAlive = net.KeepAliveConfig{Enable: true, Idle: 10 * time.Second, Interval: 5 * time.Second, Count: 4}

type target struct {
	config  *pgconn.Config
	options apply.TargetOptions
}

// New returns the target at a URL or keyword string. It does not connect.
func New(options apply.TargetOptions) (apply.Target, error) {
	config, err := pgconn.ParseConfig(options.URL)
	if err != nil {
		// The library's message quotes the URL.
		return nil, apply.Setupf("TARGETDB is not a valid PostgreSQL connection string")
	}
	if options.User != "" {
		config.User = options.User
	}
	if options.Password != "" {
		config.Password = options.Password
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	config.DialFunc = (&net.Dialer{Timeout: config.ConnectTimeout, KeepAliveConfig: keepAlive}).DialContext
	config.RuntimeParams["client_encoding"] = "UTF8"
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = strings.TrimSpace("cairn " + options.Group)
	}
	WatchSilence(config)
	return &target{config: config, options: options}, nil
}

func (t *target) Writers() int { return math.MaxInt }

// settings make values mean one thing whatever the server's defaults are, and make every key look-up use its index.
var settings = [][2]string{
	{"DateStyle", "ISO, YMD"}, {"IntervalStyle", "postgres"}, {"TimeZone", "UTC"}, {"extra_float_digits", "3"},
	{"bytea_output", "hex"}, {"lc_monetary", "C"}, {"xmloption", "content"}, {"array_nulls", "on"},
	{"standard_conforming_strings", "on"}, {"transform_null_equals", "off"},
	{"default_transaction_isolation", "read committed"},
	// Row security would make a row look missing. This makes it an error.
	{"row_security", "off"},
	{"enable_seqscan", "off"}, {"enable_bitmapscan", "off"}, {"jit", "off"}, {"work_mem", "32MB"},
	{"max_parallel_workers_per_gather", "0"}, {"client_min_messages", "error"},
}

// conn is one session.
type conn struct {
	wire
	options apply.TargetOptions
	// suppressed says that triggers, cascades and foreign keys are off.
	suppressed bool
	// watched has the stamp of each table described, and missing the names that were not found.
	watched  map[string]string
	missing  map[missingName]struct{}
	routines map[trail.Name]*routine
	// relied has the stamps of the tables whose columns must be as described for the open transaction's writes to be right.
	relied map[string]struct{}
	// texts caches the SQL of one-row statements by shape.
	texts map[shape]*template
}

func (t *target) Connect(ctx context.Context) (apply.Conn, error) {
	pg, err := pgconn.ConnectConfig(ctx, t.config)
	if err != nil {
		return nil, Classify(err)
	}
	c := &conn{
		wire: newWire(pg), options: t.options,
		watched: map[string]string{}, missing: map[missingName]struct{}{}, routines: map[trail.Name]*routine{},
		texts: map[shape]*template{}, relied: map[string]struct{}{},
	}
	if err := c.setUp(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *conn) setUp(ctx context.Context) error {
	if err := c.pg.SyncConn(ctx); err != nil {
		return Classify(err)
	}
	for _, s := range settings {
		c.query("SELECT set_config($1, $2, false)", texts(s[0], s[1]), nil)
	}
	// Trail files are purged on the strength of a commit, so it must be on disk.
	c.once("SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off'", nil, nil)
	c.query("SELECT pg_advisory_lock_shared($1::int4, $2::int4)", c.lock(memberLock), nil)
	if _, err := c.fly(ctx); err != nil || c.options.FireTriggers {
		return err
	}
	c.once("SET session_replication_role = replica", nil, nil)
	_, err := c.fly(ctx)
	if c.suppressed = err == nil; apply.ClassOf(err) == errpolicy.ClassSetup {
		return nil
	}
	return err
}

// The first halves of a group's advisory locks: its owner holds one, and all its sessions share the other.
const (
	ownerLock  = 0x63726e4f
	memberLock = 0x63726e4d
)

func (c *conn) lock(kind int) []param {
	h := fnv.New32a()
	h.Write([]byte(strings.ToLower(c.options.Group)))
	return texts(strconv.Itoa(kind), strconv.Itoa(int(h.Sum32()>>1)))
}

func (c *conn) Claim(ctx context.Context) (bool, error) {
	got, err := c.value(ctx, "SELECT pg_try_advisory_lock($1::int4, $2::int4)", c.lock(ownerLock))
	return got == "t", err
}

func (c *conn) Evict(ctx context.Context) error {
	_, err := c.value(ctx, `SELECT count(pg_terminate_backend(pid)) FROM pg_locks
		WHERE locktype = 'advisory' AND classid = $1::oid AND objid = $2::oid AND objsubid = 2 AND pid <> pg_backend_pid()
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`, c.lock(memberLock))
	if apply.ClassOf(err) == errpolicy.ClassSetup {
		// Another user's sessions cannot be ended. The epoch fences them all the same.
		return nil
	}
	return err
}

func (c *conn) Suppresses() bool { return c.suppressed }

func (c *conn) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return c.pg.Close(ctx)
}

func (c *conn) Begin(context.Context) error {
	clear(c.relied)
	c.chore("BEGIN")
	if c.options.Tag != "" {
		c.query("SELECT pg_logical_emit_message(true, 'cairn.tag', $1::text)", texts(c.options.Tag), nil)
	}
	if !c.suppressed {
		c.chore("SET CONSTRAINTS ALL DEFERRED")
	}
	return nil
}

func (c *conn) Savepoint(context.Context) error {
	c.chore("SAVEPOINT cairn")
	return nil
}

func (c *conn) Release(context.Context) error {
	c.chore("RELEASE cairn")
	return nil
}

func (c *conn) Undo(context.Context) error {
	c.chore("ROLLBACK TO cairn")
	c.chore("RELEASE cairn")
	return nil
}

// staleOwner marks the step of a commit that checks for altered tables.
const staleOwner = 1

func (c *conn) Commit(ctx context.Context) error {
	c.queueStampCheck()
	c.once("COMMIT", nil, nil)
	owner, err := c.fly(ctx)
	if owner == staleOwner && apply.ClassOf(err) == errpolicy.ClassRecord {
		err = apply.Errorf(errpolicy.Serialization, "a table was altered while changes to it were being prepared")
	}
	if err == nil && c.lastTag != "COMMIT" {
		return apply.Errorf(errpolicy.Internal, "the transaction had failed, and COMMIT rolled it back")
	}
	if err != nil && apply.ClassOf(err) != errpolicy.ClassConnection {
		if err := c.Rollback(ctx); err != nil {
			return err
		}
	}
	return err
}

func (c *conn) Rollback(ctx context.Context) error {
	c.discard()
	if c.idle {
		return nil
	}
	c.chore("ROLLBACK")
	_, err := c.fly(ctx)
	return err
}
