package apply_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/postgres"
	"github.com/cairn-cdc/cairn/apply/sqlite"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/pgtest"
	"github.com/cairn-cdc/cairn/trail"
)

// ledgerBench is one group in an empty database.
type ledgerBench struct {
	*testing.T
	target apply.Target
}

func onEachLedger(t *testing.T, test func(b ledgerBench)) {
	t.Run("sqlite", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "target.db")
		b := ledgerBench{T: t}
		b.must(os.WriteFile(path, nil, 0o600))
		var err error
		b.target, err = sqlite.New(apply.TargetOptions{URL: "sqlite:" + path, Group: "rep1"})
		b.must(err)
		test(b)
	})
	t.Run("postgres", func(t *testing.T) {
		b := ledgerBench{T: t}
		var err error
		b.target, err = postgres.New(apply.TargetOptions{URL: pgtest.NewDatabase(t).URL, Group: "rep1"})
		b.must(err)
		test(b)
	})
}

func (b ledgerBench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b ledgerBench) open() *apply.Ledger {
	b.Helper()
	l, err := apply.OpenLedger(b.Context(), b.target, apply.LedgerOptions{Group: "Rep1"})
	b.must(err)
	b.Cleanup(func() { _ = l.Close() })
	return l
}

// acquire takes the group, and fails long before the lease could have given it.
func (b ledgerBench) acquire() (*apply.Ledger, apply.Checkpoint) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
	defer cancel()
	l := b.open()
	c, err := l.Acquire(ctx, apply.AcquireOptions{Trail: "aa", Lease: time.Hour})
	b.must(err)
	return l, c
}

// begin writes statements in a transaction that it leaves open.
func (b ledgerBench) begin(statements ...apply.Statement) (apply.Conn, error) {
	b.Helper()
	conn, err := b.target.Connect(b.Context())
	b.must(err)
	b.Cleanup(func() { _ = conn.Close() })
	b.must(conn.Begin(b.Context()))
	_, err = conn.Write(b.Context(), statements)
	return conn, err
}

func (b ledgerBench) commit(statements ...apply.Statement) {
	b.Helper()
	conn, err := b.begin(statements...)
	b.must(err)
	b.must(conn.Commit(b.Context()))
}

func movedTo(c apply.Checkpoint, rba int64) apply.Checkpoint {
	c.Position = trail.Position{Seqno: 2, RBA: rba}
	c.CSN, c.XIDs = "340282366920938463463374607431768211456", []string{"", "7,\"8\x00"}
	c.Time, c.Heartbeat, c.LastDiscard = time.Date(2027, 1, 2, 3, 4, 5, 678000, time.UTC), true, 9
	return c
}

func TestLedgerRestartNeedsNoLease(t *testing.T) {
	onEachLedger(t, func(b ledgerBench) {
		killed, first := b.acquire()
		want := movedTo(first, 100)
		b.commit(killed.Advance(first, want))
		b.must(killed.Close())
		released, got := b.acquire()
		if want.Epoch++; !reflect.DeepEqual(got, want) {
			b.Fatalf("got %+v, want %+v", got, want)
		}
		b.must(released.Release(b.Context(), apply.GroupState{Status: "ABENDED", Error: true, Message: strings.Repeat("é\x00", 900)}))
		if s, err := released.State(b.Context()); err != nil || s.Status != "ABENDED" || !s.Error || s.Owner.Token != "" {
			b.Fatalf("got %+v, %v", s, err)
		}
		if _, got = b.acquire(); got.Epoch != 3 {
			b.Fatalf("got epoch %d, want 3", got.Epoch)
		}
	})
}

func TestLedgerFencesASilentOwner(t *testing.T) {
	onEachLedger(t, func(b ledgerBench) {
		paused, first := b.acquire()
		waits := 0
		_, err := b.open().Acquire(b.Context(), apply.AcquireOptions{
			Lease: 200 * time.Millisecond,
			Waiting: func(apply.PublishedState) {
				// Twelve polls outlast the lease, so only the heartbeat keeps the group.
				if waits++; waits < 12 {
					b.must(paused.Beat(b.Context(), apply.GroupState{Status: "RUNNING"}))
				}
			},
		})
		if b.must(err); waits < 12 {
			b.Fatalf("the group was taken from a live owner after %d polls", waits)
		}
		err = paused.Beat(b.Context(), apply.GroupState{})
		if !errors.Is(err, apply.ErrFenced) && apply.ClassOf(err) != errpolicy.ClassConnection {
			b.Fatalf("the old owner's heartbeat gave %v", err)
		}
		if _, err := b.begin(paused.Advance(first, movedTo(first, 1))); !errors.Is(err, apply.ErrMismatch) {
			b.Fatalf("the old owner's commit gave %v", err)
		}
	})
}

func TestLedgerSeesOrFencesACommitInFlight(t *testing.T) {
	onEachLedger(t, func(b ledgerBench) {
		old, first := b.acquire()
		next := b.open()
		conn, err := b.begin(old.Advance(first, movedTo(first, 100)))
		b.must(errors.Join(err, old.Close()))
		committed := make(chan error)
		time.AfterFunc(300*time.Millisecond, func() { committed <- conn.Commit(b.Context()) })
		got, err := next.Acquire(b.Context(), apply.AcquireOptions{})
		b.must(err)
		if errCommit := <-committed; (errCommit == nil) != (got.Position.RBA == 100) {
			b.Fatalf("the commit gave %v, and the new owner starts at %s", errCommit, got.Position)
		}
	})
}

func TestLedgerEvictsAPausedOwnerThatHoldsTheLock(t *testing.T) {
	target, err := postgres.New(apply.TargetOptions{URL: pgtest.NewDatabase(t).URL, Group: "rep1"})
	b := ledgerBench{T: t, target: target}
	b.must(err)
	paused, first := b.acquire()
	conn, err := b.begin(paused.Advance(first, movedTo(first, 100)))
	b.must(err)
	ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
	defer cancel()
	got, err := b.open().Acquire(ctx, apply.AcquireOptions{Lease: 200 * time.Millisecond})
	b.must(err)
	if err := conn.Commit(ctx); err == nil || got.Position != first.Position {
		b.Fatalf("the paused owner's commit gave %v, and the new owner starts at %s", err, got.Position)
	}
}

func TestLedgerRefusesAnotherTrail(t *testing.T) {
	onEachLedger(t, func(b ledgerBench) {
		owner, _ := b.acquire()
		if _, err := b.open().Acquire(b.Context(), apply.AcquireOptions{Trail: "bb"}); apply.ClassOf(err) != errpolicy.ClassSetup {
			b.Fatalf("got %v, want an error of ClassSetup", err)
		}
		b.must(owner.Beat(b.Context(), apply.GroupState{}))
	})
}

func TestLedgerIsCreatedOnceByMany(t *testing.T) {
	onEachLedger(t, func(b ledgerBench) {
		reader, err := apply.OpenLedger(b.Context(), b.target, apply.LedgerOptions{Group: "rep1", Existing: true})
		b.must(err)
		if _, err := reader.Checkpoint(b.Context()); !errors.Is(err, apply.ErrNoCheckpoint) {
			b.Fatalf("got %v, want ErrNoCheckpoint", err)
		}
		var all errgroup.Group
		for range 6 {
			all.Go(func() error {
				l, err := apply.OpenLedger(b.Context(), b.target, apply.LedgerOptions{Group: "rep1"})
				if err != nil {
					return err
				}
				return l.Close()
			})
		}
		b.must(errors.Join(all.Wait(), reader.Close()))
	})
}

func TestLedgerMoveAndDelete(t *testing.T) {
	onEachLedger(t, func(b ledgerBench) {
		owner, first := b.acquire()
		b.commit(owner.Advance(first, movedTo(first, 100)))
		alter, refused := b.open(), make(chan error)
		go func() {
			_, err := alter.Move(b.Context(), "aa", trail.Position{})
			refused <- err
		}()
		for waiting := true; waiting; {
			select {
			case err := <-refused:
				if _, ok := errors.AsType[*apply.OwnedError](err); !ok {
					b.Fatalf("moving a running group gave %v", err)
				}
				waiting = false
			case <-time.After(50 * time.Millisecond):
				b.must(owner.Beat(b.Context(), apply.GroupState{}))
			}
		}
		b.must(owner.Release(b.Context(), apply.GroupState{}))
		if c, err := alter.Move(b.Context(), "aa", trail.Position{Seqno: 1}); err != nil || !c.Rewound || c.CSN == "" {
			b.Fatalf("a move back gave %+v, %v", c, err)
		}
		if c, err := alter.Move(b.Context(), "bb", trail.Position{}); err != nil || c.Rewound || c.CSN != "" || c.LastDiscard != 9 {
			b.Fatalf("a move to a new trail gave %+v, %v", c, err)
		}
		_, err := alter.Delete(b.Context())
		b.must(err)
		if _, err := alter.State(b.Context()); !errors.Is(err, apply.ErrNoCheckpoint) {
			b.Fatalf("got %v after Delete", err)
		}
	})
}

// table describes one of the ledger's tables, on a connection of its own.
func (b ledgerBench) table(name string) (apply.Conn, *apply.Table) {
	b.Helper()
	conn, err := b.target.Connect(b.Context())
	b.must(err)
	b.Cleanup(func() { _ = conn.Close() })
	table, err := conn.Describe(b.Context(), trail.Name{Table: name})
	b.must(err)
	return conn, table
}

func TestLedgerRefusesANewerFormat(t *testing.T) {
	onEachLedger(t, func(b ledgerBench) {
		l, _ := b.acquire()
		_, table := b.table("cairn_checkpoint")
		row := trail.Row{trail.Text("rep1"), trail.Text("2")}
		b.commit(apply.Statement{
			Verb: apply.Update, Table: table, Set: []int{1}, Match: []int{0}, Unique: true,
			Rows: []apply.Write{{Old: row, New: row}},
		})
		_, err := l.Checkpoint(b.Context())
		if apply.ClassOf(err) != errpolicy.ClassSetup || !strings.Contains(err.Error(), "upgrade") {
			b.Fatalf("got %v", err)
		}
	})
}

func TestLedgerPrunesItsTrace(t *testing.T) {
	onEachLedger(t, func(b ledgerBench) {
		l := b.open()
		conn, table := b.table("cairn_trace")
		old := apply.Statement{Verb: apply.Insert, Table: table, Set: []int{0, 1}}
		for i := range 1500 {
			id := strconv.FormatInt(time.Now().Add(-time.Hour).UnixNano()/1e9*1e9+int64(i), 10)
			old.Rows = append(old.Rows, apply.Write{New: trail.Row{trail.Text("rep1"), trail.Text(id)}})
		}
		b.commit(old)
		b.must(l.Trace(b.Context(), apply.TraceEvent{Status: "DATAERROR", Substatus: "BADRECORD", Data: []byte{0, 255}}))
		var data []string
		column := table.Column("data")
		b.must(conn.Scan(b.Context(), apply.Scan{Table: table, Columns: []int{column}, OrderBy: []int{1}}, func(r trail.Row) error {
			data = append(data, r.At(column).Text)
			return nil
		}))
		if len(data) != 1000 || data[999] != `\x00ff` {
			b.Fatalf("got %d events, the last with %q", len(data), data[len(data)-1])
		}
	})
}

func TestLedgerKeepsWithheldColumnsOut(t *testing.T) {
	source := &trail.Table{
		Name:    trail.Name{Schema: "s", Table: "t"},
		Columns: []trail.Column{{Name: "id", Key: true}, {Name: "ssn", Backfill: trail.Text("SECRET")}, {Name: "v"}},
	}
	route := &apply.Route{Source: source, TargetName: source.Name, Passes: []bool{true, false, true}}
	rec := &trail.Record{
		Op: trail.OpInsert, Table: source, Txn: &trail.Txn{CSN: "5"},
		After: trail.Row{trail.Text("1"), trail.Text("SECRET-1"), trail.Text("public\x00\xff")},
	}
	cannotMap := apply.Errorf(errpolicy.InvalidNumber, `SECRET-1 is no number, nor is "SECR"`)
	raised := apply.Errorf(9999, "the filter refuses the row")
	cannotMap.Mapping, raised.Mapping, raised.Filter = true, true, true
	onEachLedger(t, func(b ledgerBench) {
		l := b.open()
		statements, err := l.Record([]apply.Discard{
			{ID: 1, Record: rec, Route: route, Err: cannotMap},
			{ID: 2, Record: rec, Route: route, Err: raised},
			{ID: 3, Record: rec, Route: route, Err: raised, Role: apply.Context},
		})
		b.must(err)
		if written := fmt.Sprint(statements[0].Rows); strings.Contains(written, "SECR") {
			b.Fatalf("a withheld value is in %s", written)
		}
		b.commit(statements...)
		got, err := l.Discards(b.Context())
		b.must(err)
		if len(got) != 2 || got[0].Key != "id=1" || got[0].Complete || got[1].Key != "" || got[1].Code.Number != 9999 {
			b.Fatalf("got %+v", got)
		}
		b.must(l.Drop(b.Context(), got[:1]))
		if err := l.Drop(b.Context(), got); err == nil {
			b.Fatal("a discard was dropped twice")
		}
	})
}
