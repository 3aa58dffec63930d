package postgres

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/zap/zaptest"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/capture"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/internal/pgtest"
	"github.com/cairn-cdc/cairn/trail"
)

const (
	allPublic = "TABLE public.*;"
	withLoad  = "INITIALLOAD\n" + allPublic
	patience  = time.Minute
)

// rig is an Extract with a source database of its own.
type rig struct {
	t *testing.T
	*pgtest.Database
	cfg  Config
	seen *recorder
	// read is how far changes has read the trail.
	read trail.Position
}

// newRig makes the tables. The Extract has not run yet.
func newRig(t *testing.T, params, schema string) *rig {
	t.Helper()
	return rigOn(t, pgtest.NewDatabase(t), params, schema)
}

// started is newRig and a first run.
func started(t *testing.T, params, schema string) *rig {
	t.Helper()
	r := newRig(t, params, schema)
	r.once()
	return r
}

func rigOn(t *testing.T, db *pgtest.Database, params, schema string) *rig {
	t.Helper()
	r := &rig{t: t, Database: db, seen: &recorder{}}
	r.Exec(schema)
	r.cfg = Config{Group: "ext1", Trail: filepath.Join(t.TempDir(), "dirdat", "aa"), Observer: r.seen, Log: zaptest.NewLogger(t)}
	r.login(db.URL)
	r.setParams(params)
	admin := r.cfg
	t.Cleanup(func() { _ = Drop(context.Background(), admin) }) // the shared cluster has only so many slots
	return r
}

func (r *rig) login(url string) {
	r.t.Helper()
	var err error
	r.cfg.Source, err = pgx.ParseConfig(url)
	r.must(err)
}

func (r *rig) setParams(params string) {
	r.t.Helper()
	f, err := param.Parse(home.At(r.t.TempDir()), "ext1.prm", "EXTRACT ext1\n"+params+"\n")
	r.must(err)
	r.cfg.Params = f.Extract
	r.cfg.Params.Heartbeat.Value = 50 * time.Millisecond
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// each runs statements as a transaction each.
func (r *rig) each(statements ...string) {
	r.t.Helper()
	for _, sql := range statements {
		r.Exec(sql)
	}
}

// try is one --once run, repeated while it is busy as the group would.
func (r *rig) try() error {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	cfg := r.cfg
	cfg.Once = true
	for {
		if err := Run(ctx, cfg); apply.ClassOf(err) != errpolicy.ClassBusy || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func (r *rig) once() {
	r.t.Helper()
	r.must(r.try())
}

// refused checks that a run ends in an ERROR state whose message has the given parts.
func (r *rig) refused(parts ...string) {
	r.t.Helper()
	r.isRefusal(r.try(), parts...)
}

func (r *rig) isRefusal(err error, parts ...string) {
	r.t.Helper()
	if apply.ClassOf(err) != errpolicy.ClassSetup {
		r.t.Fatalf("got %v, want a refusal", err)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			r.t.Fatalf("the refusal lacks %q: %v", part, err)
		}
	}
}

// running is an Extract in the background.
type running struct {
	cancel context.CancelFunc
	// wait returns the result of Run.
	wait func() error
}

func (r *rig) start() running {
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	result, cfg := make(chan error, 1), r.cfg
	go func() { result <- Run(ctx, cfg) }()
	run := running{cancel, sync.OnceValue(func() error { return <-result })}
	r.t.Cleanup(func() { _ = run.stop() })
	return run
}

func (run running) stop() error {
	run.cancel()
	return run.wait()
}

func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (r *rig) slot() Slot {
	r.t.Helper()
	slot, err := Inspect(r.t.Context(), r.cfg)
	r.must(err)
	return slot
}

func (r *rig) version() int {
	r.t.Helper()
	version, err := using(r.t.Context(), r.cfg.Source, func(db *database) (int, error) { return db.version, nil })
	r.must(err)
	return version
}

func (r *rig) reload(table string, mode ReloadMode) {
	r.t.Helper()
	_, err := Reload(r.t.Context(), r.cfg, []param.Pattern{{Table: param.Ident{Name: table}}}, mode)
	r.must(err)
}

// records returns the trail from a position, and its end.
func (r *rig) records(from trail.Position) (records []trail.Record, end trail.Position) {
	r.t.Helper()
	reader, err := trail.OpenReader(r.cfg.Trail, from)
	r.must(err)
	defer reader.Close()
	for {
		var rec trail.Record
		if err := reader.Next(&rec); errors.Is(err, trail.ErrEnd) {
			return records, reader.Position()
		} else if err != nil {
			r.t.Fatal(err)
		}
		records = append(records, rec)
	}
}

// news runs the Extract once, and returns the records that no earlier call has.
func (r *rig) news() (records []trail.Record) {
	r.t.Helper()
	r.once()
	records, r.read = r.records(r.read)
	return records
}

// expect checks the news, a line for each change or commit.
func (r *rig) expect(want ...string) {
	r.t.Helper()
	var got []string
	records := r.news()
	for _, rec := range records {
		if rec.Op != trail.OpHeartbeat && rec.Op != trail.OpDefine &&
			(rec.Op != trail.OpCommit || len(got) > 0 && got[len(got)-1] != "commit") {
			got = append(got, show(rec))
		}
	}
	r.equal(got, want)
}

// expectDefined checks the definitions in the news.
func (r *rig) expectDefined(want ...string) {
	r.t.Helper()
	var got []string
	for _, rec := range r.news() {
		if rec.Op == trail.OpDefine {
			got = append(got, showTable(rec.Table))
		}
	}
	r.equal(got, want)
}

func (r *rig) equal(got, want []string) {
	r.t.Helper()
	if !slices.Equal(got, want) {
		r.t.Fatalf("got:\n%.4000s\nwant:\n%.4000s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func show(rec trail.Record) string {
	if rec.Op == trail.OpCommit {
		return "commit"
	}
	text := rec.Op.String() + " " + rec.Table.Name.Table
	if rec.Table.Partition.Table != "" {
		text += " partition " + rec.Table.Partition.Table
	}
	if rec.Before != nil {
		text += " <" + showRow(rec.Before, rec.Table) + ">"
	}
	if rec.After != nil {
		text += " " + showRow(rec.After, rec.Table)
	}
	return text
}

// showRow spells a row as pgtest does, with _ for an absent column.
func showRow(row trail.Row, t *trail.Table) string {
	values := make([]string, len(t.Columns))
	for i := range values {
		values[i] = showValue(row.At(i))
	}
	return strings.Join(values, "|")
}

func showValue(v trail.Value) string {
	return [...]string{trail.Absent: "_", trail.Null: "NULL", trail.Present: v.Text}[v.State]
}

// showTable marks a key column with *, NOT NULL with ! and a backfill with =.
func showTable(t *trail.Table) string {
	var columns []string
	for _, c := range t.Columns {
		text := c.Name + " " + c.Type
		if c.Key {
			text += "*"
		} else if c.NotNull {
			text += "!"
		}
		if c.Backfill.State != trail.Absent {
			text += "=" + showValue(c.Backfill)
		}
		columns = append(columns, text)
	}
	return fmt.Sprintf("%s(%s)", t.Name.Table, strings.Join(columns, ", "))
}

// replays checks that the whole trail, applied strictly to empty tables, gives
// the source's rows. The tables' first column must be their key.
func (r *rig) replays(tables ...string) {
	r.t.Helper()
	r.once()
	records, _ := r.records(trail.Position{})
	rows := map[string]map[string]string{}
	var last trail.CSN
	for _, rec := range records {
		if rec.Op == trail.OpCommit {
			if rec.Txn.CSN.Compare(last) <= 0 {
				r.t.Fatalf("CSN %s follows %s", rec.Txn.CSN, last)
			}
			last = rec.Txn.CSN
		} else if rec.Op != trail.OpHeartbeat {
			r.replay(rows, rec)
		}
	}
	for _, table := range tables {
		var got []string
		for _, row := range rows[table] {
			got = append(got, row)
		}
		r.equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(r.Rows("TABLE "+table))))
	}
}

func (r *rig) replay(rows map[string]map[string]string, rec trail.Record) {
	r.t.Helper()
	name := rec.Table.Name.Table
	if rows[name] == nil || rec.Op == trail.OpTruncate {
		rows[name] = map[string]string{}
	}
	if rec.Op == trail.OpUpdate || rec.Op == trail.OpDelete {
		key := rec.After.At(0).Text
		if rec.Before != nil {
			key = rec.Before[0].Text
		}
		if _, there := rows[name][key]; !there {
			r.t.Fatalf("no row for %s", show(rec))
		}
		delete(rows[name], key)
	}
	if rec.After != nil {
		if _, there := rows[name][rec.After[0].Text]; there {
			r.t.Fatalf("a second row from %s", show(rec))
		}
		rows[name][rec.After[0].Text] = showRow(rec.After, rec.Table)
	}
}

// recorder is an Observer.
type recorder struct {
	sync.Mutex
	syncs    []capture.Sync
	messages []string
	// onProgress, if set, hears each Progress too.
	onProgress func(capture.Progress)
}

func (o *recorder) Synced(s capture.Sync) {
	o.Lock()
	defer o.Unlock()
	o.syncs = append(o.syncs, s)
}

func (o *recorder) Progress(p capture.Progress) {
	o.Lock()
	defer o.Unlock()
	o.messages = append(o.messages, p.Message)
	if o.onProgress != nil {
		o.onProgress(p)
	}
}

func (*recorder) Held(int64) {}

func (o *recorder) said(part string) bool {
	o.Lock()
	defer o.Unlock()
	return slices.ContainsFunc(o.messages, func(m string) bool { return strings.Contains(m, part) })
}

// total adds up the syncs, over all tables.
func (o *recorder) total() (sum capture.Sync, counts capture.TableCounts) {
	o.Lock()
	defer o.Unlock()
	for _, s := range o.syncs {
		sum.Transactions, sum.Excluded, sum.Time = sum.Transactions+s.Transactions, sum.Excluded+s.Excluded, s.Time
		for _, t := range s.Tables {
			counts.Inserts, counts.Updates = counts.Inserts+t.Inserts, counts.Updates+t.Updates
			counts.Deletes, counts.Truncates = counts.Deletes+t.Deletes, counts.Truncates+t.Truncates
		}
	}
	return sum, counts
}

func (r *rig) awaitInserts(n int64) {
	r.t.Helper()
	r.eventually(fmt.Sprint(n, " inserts"), func() bool { _, counts := r.seen.total(); return counts.Inserts >= n })
}
