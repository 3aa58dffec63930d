package test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	_ "modernc.org/sqlite" // registers the driver

	"github.com/cairn-cdc/cairn/internal/pgtest"
)

// databases is what a script has opened.
type databases struct {
	clusters map[string]*pgtest.Cluster // the private ones, by variable
	sessions map[string]connection
	cleanups []func() error
}

func newDatabases() databases {
	return databases{clusters: map[string]*pgtest.Cluster{}, sessions: map[string]connection{}}
}

func (d *databases) close() (err error) {
	for _, conn := range d.sessions {
		conn.close()
	}
	for _, cleanup := range d.cleanups {
		err = errors.Join(err, cleanup())
	}
	return err
}

func (s *script) createDatabase(c *pgtest.Cluster, variable string) string {
	name := pgtest.UniqueName()
	url, err := c.CreateDatabase(context.Background(), name)
	s.Check(err)
	s.Setenv(variable, url)
	s.Setenv(variable+"_NAME", name)
	s.Setenv(variable+"_ADDR", "127.0.0.1:"+strconv.Itoa(c.Port()))
	return name
}

func (s *script) pgdb(variables []string) error {
	c, err := pgtest.Shared()
	s.Check(err)
	for _, variable := range variables {
		name := s.createDatabase(c, variable)
		s.cleanups = append(s.cleanups, func() error { return c.DropDatabase(name) })
	}
	return nil
}

func (s *script) target(variables []string) error {
	if s.Getenv("TARGET_KIND") == "postgres" {
		return s.pgdb(variables)
	}
	for _, variable := range variables {
		file := strings.ToLower(variable) + ".db"
		s.Check(os.WriteFile(s.MkAbs(file), nil, 0o600))
		s.Setenv(variable, "sqlite:"+file)
	}
	return nil
}

func (s *script) pgcluster(args []string) error {
	settings := pgtest.Settings{}
	for _, arg := range args[1:] {
		name, value, _ := strings.Cut(arg, "=")
		settings[name] = value
	}
	c, err := pgtest.Launch(pgtest.ForTests(settings))
	s.Check(err)
	s.cleanups = append(s.cleanups, c.Close)
	s.clusters[args[0]] = c
	s.createDatabase(c, args[0])
	return nil
}

func (s *script) pgctl(args []string) error {
	c := s.clusters[args[0]]
	action := map[string]func() error{"stop": c.Stop, "crash": c.Crash, "start": c.Start, "restart": c.Restart}[args[1]]
	if c == nil || action == nil {
		s.Fatalf("usage: pgctl VAR stop|crash|start|restart, after pgcluster VAR")
	}
	return action()
}

func (s *script) pgbench(args []string) error {
	bin, err := pgtest.Bin()
	s.Check(err)
	return s.exec(append([]string{bin + "/pgbench"}, args...))
}

// connection is a session with either kind of database.
type connection interface {
	query(ctx context.Context, text string) ([]string, error)
	close()
}

type postgresConnection struct{ conn *pgconn.PgConn }

func (c postgresConnection) query(ctx context.Context, text string) ([]string, error) {
	return pgtest.QueryOn(ctx, c.conn, text)
}

func (c postgresConnection) close() { c.conn.Close(context.Background()) }

type sqliteConnection struct{ db *sql.DB }

func (c sqliteConnection) query(ctx context.Context, text string) ([]string, error) {
	rows, err := c.db.QueryContext(ctx, text)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	var lines []string
	for rows.Next() {
		values, targets, columns := make([]sql.NullString, len(names)), make([]any, len(names)), make([]string, len(names))
		for i := range values {
			targets[i] = &values[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		for i, value := range values {
			if columns[i] = value.String; !value.Valid {
				columns[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(columns, "|"))
	}
	return lines, rows.Err()
}

func (c sqliteConnection) close() { c.db.Close() }

func (s *script) connect(database string) (connection, error) {
	if file, ok := strings.CutPrefix(database, "sqlite:"); ok {
		db, err := sql.Open("sqlite", s.MkAbs(file)+"?_pragma=busy_timeout(30000)")
		s.Check(err)
		db.SetMaxOpenConns(1)
		return sqliteConnection{db}, nil
	}
	if !strings.HasPrefix(database, "postgres://") {
		s.Fatalf("%q is neither a PostgreSQL URL nor sqlite:FILE", database)
	}
	conn, err := pgconn.Connect(context.Background(), database)
	return postgresConnection{conn}, err
}

func (s *script) queryOn(conn connection, text string) ([]string, error) {
	if strings.HasSuffix(text, ".sql") {
		text = s.ReadFile(text)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	return conn.query(ctx, text)
}

func (s *script) query(database, text string) ([]string, error) {
	conn, err := s.connect(database)
	if err != nil {
		return nil, err
	}
	defer conn.close()
	return s.queryOn(conn, text)
}

func (s *script) printRows(rows []string, err error) error {
	s.print(strings.Join(append(rows, ""), "\n"))
	return err
}

func (s *script) sql(args []string) error {
	if len(args) > 2 {
		s.Fatalf("quote the SQL as one word; use rows to check its result")
	}
	return s.printRows(s.query(args[0], args[1]))
}

func (s *script) session(args []string) error {
	if s.sessions[args[0]] == nil {
		conn, err := s.connect(args[1])
		s.Check(err)
		s.sessions[args[0]] = conn
	}
	return s.printRows(s.queryOn(s.sessions[args[0]], args[2]))
}

func (s *script) rows(args []string) error {
	got, err := s.query(args[0], args[1])
	if want := args[2:]; err == nil && !slices.Equal(got, want) {
		return fmt.Errorf("rows are %.2000s, want %.2000s", fmt.Sprintf("%q", got), fmt.Sprintf("%q", want))
	}
	return err
}

func (s *script) same(args []string) error {
	want, err := s.query(args[0], args[2])
	if err != nil {
		return err
	}
	if len(want) == 0 {
		return errors.New("there are no rows to compare")
	}
	return s.rows(append([]string{args[1], args[2]}, want...))
}
