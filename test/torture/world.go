package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cairn-cdc/cairn/internal/pgtest"
)

const (
	extract, replicat = "ext1", "rep1"
	databaseName      = "shop"
	// patience is the longest that anything may take. It is well above cairn's own time-outs.
	patience = 90 * time.Second
)

var (
	//go:embed schema.sql
	schemaSQL string
	//go:embed traffic.sql
	trafficSQL string
)

// serverSettings leave fsync off, which loses nothing when the server crashes and its host does not.
var serverSettings = pgtest.Settings{
	"fsync": "off", "shared_buffers": "16MB", "autovacuum": "off", "jit": "off",
	"deadlock_timeout": "200ms", "log_line_prefix": "%m %a: ", "log_min_error_statement": "panic",
}

// side is a database server, with the proxy through which cairn reaches it.
type side struct {
	*pgtest.Cluster
	proxy *proxy
}

func (s *side) url() string { return s.URL(databaseName) }

// world is a source, a target and a home, which no other world shares.
type world struct {
	*campaign
	ctx            context.Context
	random         *rand.Rand
	dir            string
	source, target side
	traffic        *traffic
	closers        []func()

	// notes say what the present fault did, and repaired that cairn had to stop for it.
	notes    []string
	repaired bool
}

func newWorld(ctx context.Context, c *campaign, random *rand.Rand) (w *world, err error) {
	w = &world{campaign: c, ctx: ctx, random: random}
	for _, step := range []func() error{w.makeFolders, w.launch, w.makeDatabases, w.writeParameters, w.begin} {
		if err := step(); err != nil {
			w.close()
			return nil, err
		}
	}
	return w, nil
}

func (w *world) atClose(f func()) { w.closers = append(w.closers, f) }

func (w *world) close() {
	for _, f := range slices.Backward(w.closers) {
		f()
	}
}

func (w *world) path(name string) string { return filepath.Join(w.dir, name) }

func (w *world) makeFolders() (err error) {
	// Root's TMPDIR may be closed to the server's account, which needs the tablespace.
	if w.dir, err = os.MkdirTemp("/tmp", "cairn-torture-"); err != nil {
		return err
	}
	w.atClose(func() { os.RemoveAll(w.dir) })
	for _, disk := range []string{trailDisk, discardDisk, targetDisk} {
		if err := os.Mkdir(w.path(disk), 0o700); err != nil {
			return err
		}
		if w.mountable == nil {
			if err := mount(w.path(disk)); err != nil {
				return err
			}
			w.atClose(func() { _ = unmount(w.path(disk)) })
		}
	}
	return errors.Join(os.Chmod(w.dir, 0o711), os.Mkdir(w.path("dirprm"), 0o700))
}

func (w *world) launch() (err error) {
	for _, s := range []*side{&w.source, &w.target} {
		if s.Cluster, err = pgtest.Launch(serverSettings); err != nil {
			return err
		}
		w.atClose(func() { s.Close() })
		if s.proxy, err = newProxy(s.Port()); err != nil {
			return err
		}
		w.atClose(s.proxy.close)
	}
	return chownLike(w.path(targetDisk), w.target.DataDir())
}

func (w *world) makeDatabases() error {
	return errors.Join(
		w.exec(w.source.URL("postgres"), "CREATE DATABASE "+databaseName),
		w.exec(w.source.url(), schemaSQL, trafficSQL),
		w.exec(w.target.URL("postgres"), "CREATE TABLESPACE small LOCATION '"+w.path(targetDisk)+"'",
			"CREATE DATABASE "+databaseName+" TABLESPACE small"),
		w.exec(w.target.url(), schemaSQL, "ALTER TABLE orders ADD CHECK (quantity > 0)"))
}

// writeParameters keeps groups and trail files small, so that groups overlap and files roll over all the time.
func (w *world) writeParameters() error {
	files := map[string]string{
		extract: fmt.Sprintf("EXTRACT %s\nSOURCEDB '%s'\nEXTTRAIL %s/aa, KILOBYTES 64\nTABLE public.*;\n",
			extract, w.source.proxy.url(), trailDisk),
		replicat: fmt.Sprintf("REPLICAT %s\nTARGETDB '%s'\nEXTTRAIL %s/aa\nDISCARDFILE %s\n"+
			"APPLY_PARALLELISM %d\nGROUPTRANSOPS %d\nREPERROR (DEFAULT, DISCARD)\nMAP public.*, TARGET public.*;\n",
			replicat, w.target.proxy.url(), trailDisk, discardFile, 2+w.random.IntN(3), 10<<w.random.IntN(5)),
		"mgr": "AUTORESTART ER *, WAITSECONDS 1\n",
	}
	for name, text := range files {
		if err := os.WriteFile(w.path("dirprm/"+name+".prm"), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) begin() error {
	w.atClose(func() { _, _ = w.command("kill", "*") })
	if err := errors.Join(w.do("run", extract, "--once"), w.do("start", "*")); err != nil {
		return err
	}
	w.traffic = startTraffic(w.ctx, w.source.url(), w.random.Uint64())
	w.atClose(w.traffic.stop)
	return w.check()
}

// suffer injects a fault under traffic, and checks the outcome.
func (w *world) suffer(f fault) error {
	w.notes, w.repaired = nil, false
	w.linger(150 * time.Millisecond)
	if err := f.inject(w); err != nil {
		return err
	}
	return w.check()
}

func (w *world) note(format string, args ...any) {
	w.notes = append(w.notes, fmt.Sprintf(format, args...))
}

// linger lets traffic run for a random time.
func (w *world) linger(most time.Duration) { time.Sleep(time.Duration(w.random.Int64N(int64(most)))) }

// exec runs statements, each in its own transaction.
func (w *world) exec(url string, statements ...string) error {
	for _, sql := range statements {
		if _, err := w.query(url, sql); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) query(url, sql string) ([]string, error) {
	ctx, cancel := context.WithTimeout(w.ctx, patience)
	defer cancel()
	rows, err := pgtest.Query(ctx, url, sql)
	if err != nil {
		return nil, fmt.Errorf("%.60q: %w", sql, err)
	}
	return rows, nil
}

// await polls, ever more slowly, until a condition holds or fails.
func (w *world) await(what string, holds func() (bool, error)) error {
	for began := time.Now(); time.Since(began) < patience; time.Sleep(10*time.Millisecond + time.Since(began)/20) {
		if done, err := holds(); done || err != nil || w.ctx.Err() != nil {
			return errors.Join(err, w.ctx.Err())
		}
	}
	return fmt.Errorf("waited %s for %s", patience, what)
}

// keepEvidence copies the home's files and the servers' logs, and says where to.
func (w *world) keepEvidence() string {
	dir, err := os.MkdirTemp("", "cairn-torture-failure-")
	if err != nil {
		return err.Error()
	}
	for _, name := range []string{"dirprm", "dirrpt", trailDisk, discardDisk} {
		err = errors.Join(err, os.CopyFS(filepath.Join(dir, name), os.DirFS(w.path(name))))
	}
	info, _ := w.command("info", "*")
	for name, text := range map[string]string{"source.log": w.source.Log(), "target.log": w.target.Log(), "info": string(info)} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	if err != nil {
		return fmt.Sprintf("some evidence is in %s (%v)", dir, err)
	}
	return "the evidence is in " + dir
}
