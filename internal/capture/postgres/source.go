package postgres

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	target "github.com/cairn-cdc/cairn/apply/postgres"
	"github.com/cairn-cdc/cairn/trail"
)

// lsn is a position in the source's WAL.
type lsn = pglogrepl.LSN

const (
	oldestVersion = 14
	// generatedVersion is the first that can publish generated columns.
	generatedVersion = 18
	connectTimeout   = 10 * time.Second
	// answerTimeout is how long a catalog query may take before the link counts as lost.
	answerTimeout = 30 * time.Second
)

// settings go in the startup packet, where they beat those of the server, the
// database and the role. The first group fixes how values are spelled.
var settings = map[string]string{
	"client_encoding":       "UTF8",
	"datestyle":             "ISO, MDY",
	"intervalstyle":         "postgres",
	"timezone":              "UTC",
	"extra_float_digits":    "3",
	"bytea_output":          "hex",
	"lc_monetary":           "C",
	"search_path":           "pg_catalog",
	"quote_all_identifiers": "off",

	"standard_conforming_strings":         "on",
	"row_security":                        "off",
	"jit":                                 "off",
	"default_transaction_isolation":       "read committed",
	"default_transaction_read_only":       "off",
	"synchronous_commit":                  "local",
	"lock_timeout":                        "3s",
	"statement_timeout":                   "0",
	"idle_in_transaction_session_timeout": "0",
}

// liftTimeouts switches off the time-outs that not every version has.
const liftTimeouts = `SELECT set_config(name, '0', false) FROM pg_settings
WHERE name IN ('idle_session_timeout', 'transaction_timeout')`

// login returns a copy of a login that carries cairn's settings.
func login(given *pgx.ConnConfig) *pgx.ConnConfig {
	cfg := given.Copy()
	cfg.RuntimeParams = map[string]string{"application_name": "cairn"}
	for name, value := range given.RuntimeParams {
		cfg.RuntimeParams[strings.ToLower(name)] = value
	}
	delete(cfg.RuntimeParams, "replication")
	maps.Copy(cfg.RuntimeParams, settings)
	cfg.ConnectTimeout = cmp.Or(cfg.ConnectTimeout, connectTimeout)
	target.WatchSilence(&cfg.Config)
	return cfg
}

// database is an ordinary SQL connection.
type database struct {
	*pgx.Conn
	oid     uint32
	name    string
	version int
	standby bool
}

func connect(ctx context.Context, given *pgx.ConnConfig) (*database, error) {
	conn, err := pgx.ConnectConfig(ctx, login(given))
	if err != nil {
		return nil, err
	}
	db := &database{Conn: conn}
	err = db.get(ctx, `SELECT oid, datname, current_setting('server_version_num')::int / 10000, pg_is_in_recovery()
		FROM pg_database WHERE datname = current_database()`, nil, &db.oid, &db.name, &db.version, &db.standby)
	if err == nil {
		err = db.do(ctx, liftTimeouts)
	}
	if err != nil {
		db.close()
		return nil, err
	}
	return db, nil
}

// using runs a job on a connection of its own, and classifies its error.
func using[T any](ctx context.Context, given *pgx.ConnConfig, job func(*database) (T, error)) (result T, err error) {
	db, err := connect(ctx, given)
	if err != nil {
		return result, classify(err)
	}
	defer db.close()
	result, err = job(db)
	return result, classify(err)
}

func (db *database) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = db.Close(ctx)
}

// do runs statements that should be quick.
func (db *database) do(ctx context.Context, sql string, args ...any) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	_, err := db.Exec(ctx, sql, args...)
	return err
}

// each scans every row of a quick query into dest, and calls visit for it.
func (db *database) each(ctx context.Context, sql string, args, dest []any, visit func()) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	rows, _ := db.Query(ctx, sql, args...)
	_, err := pgx.ForEachRow(rows, dest, func() error { visit(); return nil })
	return err
}

// get scans a quick query's row into dest, which stays as it is if there is none.
func (db *database) get(ctx context.Context, sql string, args []any, dest ...any) error {
	return db.each(ctx, sql, args, dest, func() {})
}

// barrier returns a position that lies after every commit made so far, and that
// a stream is sure to reach. It has to write: commits may still be unflushed.
func (db *database) barrier(ctx context.Context) (at lsn, err error) {
	if err := db.get(ctx, `SELECT pg_logical_emit_message(true, 'cairn.barrier', '')::text`, nil, &at); err != nil {
		return 0, fmt.Errorf("mark the source's WAL: %w", err)
	}
	return at, nil
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

func quoteTable(n trail.Name) string { return pgx.Identifier{n.Schema, n.Table}.Sanitize() }

// literal quotes a text for a statement that takes no parameters.
func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// whileInUse repeats a step for a moment while its slot is in use, as it is
// until the server notices that the last reader has gone.
func whileInUse(ctx context.Context, step func() error) error {
	const tries, pause = 20, 100 * time.Millisecond
	for try := 1; ; try++ {
		if err := step(); sqlState(err) != stateInUse || try == tries || !sleep(ctx, pause) {
			return err
		}
	}
}

// sleep returns false if the context ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
