package trail

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

var (
	epoch  = time.Date(2027, 1, 2, 10, 0, 0, 250, time.UTC)
	orders = &Table{Name: Name{Catalog: "shop", Schema: "public", Table: "orders"}, FullBefore: true, Columns: []Column{
		{Name: "id", Kind: KindInt, Type: "integer", Size: 4, NotNull: true, Key: true},
		{Name: "note", Kind: KindText, Backfill: Text("none")},
		{Name: "total", Kind: KindDecimal, Type: "numeric(10,-2)", Size: 10, Scale: -2, Backfill: NullValue()},
	}}
	part = &Table{Name: orders.Name, Partition: Name{Schema: "public", Table: "orders_1"}}
	proc = &Table{Name: Name{Table: "close_day"}, Procedure: true, Columns: []Column{{Name: "day"}}}
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func newPrefix(t testing.TB) string { return filepath.Join(t.TempDir(), "dirdat", "aa") }

func txnNo(n int) Txn {
	at := epoch.Add(time.Duration(n) * time.Minute)
	return Txn{CSN: CSNOf(uint64(n)), XID: fmt.Sprint("x", n), Mark: fmt.Sprint("m", n), Time: at}
}

// change returns the i-th of an endless series that has every kind of record.
func change(i int) Record {
	id := Text(fmt.Sprint(i))
	return []Record{
		{Op: OpInsert, Table: orders, After: Row{id, Text(""), NullValue()}},
		{Op: OpUpdate, Table: orders, Before: Row{id}, After: Row{id, {}, Text("100")}, Tokens: []Token{{"user", "ann"}}},
		{Op: OpDelete, Table: orders, Before: Row{id, Text("\x00\xff" + strings.Repeat("é", 20))}},
		{Op: OpTruncate, Table: part},
		{Op: OpCall, Table: proc, After: Row{}},
		{Op: OpDefine, Table: orders},
	}[i%6]
}

func begin(w *Writer, n, changes int) {
	check(w.Begin(txnNo(n)))
	for i := range changes {
		rec := change(n + i)
		check(w.Append(&rec))
	}
}

func commit(w *Writer, n, changes int) {
	begin(w, n, changes)
	check(w.Commit())
}

// writeSample writes five transactions, of which one is empty and the last spans files, and a heartbeat.
func writeSample(prefix string) {
	w := must(OpenWriter(prefix, WriterOptions{FileSize: 400}))
	commit(w, 1, 2)
	commit(w, 2, 0)
	check(w.Heartbeat(Txn{Time: epoch.Add(150 * time.Second)}))
	commit(w, 3, 6)
	commit(w, 4, 1)
	commit(w, 5, 9)
	check(w.Close())
}

// drain returns the records up to the end or an error.
func drain(c Cursor) (recs []Record, err error) {
	for {
		var rec Record
		if err := c.Next(&rec); errors.Is(err, ErrEnd) {
			return recs, nil
		} else if err != nil {
			return recs, err
		}
		recs = append(recs, rec)
	}
}

func readFrom(prefix string, at Position) ([]Record, error) {
	r, err := OpenReader(prefix, at)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return drain(r)
}

func commits(recs []Record) string {
	var csns []string
	for _, rec := range recs {
		if rec.Op == OpCommit {
			csns = append(csns, string(rec.Txn.CSN))
		}
	}
	return strings.Join(csns, " ")
}

func wantCommits(t *testing.T, c Cursor, want string) {
	t.Helper()
	if recs, err := drain(c); err != nil || commits(recs) != want || len(recs) > 0 && recs[len(recs)-1].Op != OpCommit {
		t.Fatalf("read %d records with commits %q and error %v; want commits %q", len(recs), commits(recs), err, want)
	}
}

func sameRecords(a, b []Record) bool { return len(a)+len(b) == 0 || reflect.DeepEqual(a, b) }

func checkSample(t *testing.T, recs []Record) {
	t.Helper()
	for n, changes := range []int{2, 0, 6, 1, 9} {
		txn := txnNo(n + 1)
		txn.Start = recs[0].Pos
		for i := range changes + 1 {
			want := Record{Op: OpCommit}
			if i < changes {
				want = change(n + 1 + i)
			}
			want.First, want.Last, want.Pos, want.Txn = i == 0, i == changes-1, recs[i].Pos, &txn
			if !reflect.DeepEqual(recs[i], want) {
				t.Fatalf("transaction %d, record %d:\n got %+v\nwant %+v", n+1, i, recs[i], want)
			}
		}
		if recs = recs[changes+1:]; n == 1 {
			if beat := recs[0]; beat.Op != OpHeartbeat || beat.Txn.Mark != "m2" {
				t.Fatalf("got %+v, want a heartbeat with the last mark", beat)
			}
			recs = recs[1:]
		}
	}
	if len(recs) > 0 {
		t.Fatalf("%d records too many", len(recs))
	}
}

func TestRoundTrip(t *testing.T) {
	prefix := newPrefix(t)
	writeSample(prefix)
	recs := must(readFrom(prefix, Position{}))
	checkSample(t, recs)
	for _, rec := range recs {
		if reflect.DeepEqual(rec.Table, orders) && rec.Table != recs[0].Table {
			t.Errorf("the definition has a new pointer at %s", rec.Pos)
		}
	}
	files := must(Files(prefix))
	if len(files) < 3 {
		t.Errorf("got %d files, want a rollover", len(files))
	}
	if mode := must(os.Stat(files[0].Path)).Mode(); mode&0o007 != 0 {
		t.Errorf("the file has mode %s", mode)
	}
}

// The specimen's files were written by writeSample, and must stay readable as they are.
func TestSpecimen(t *testing.T) { checkSample(t, must(readFrom("testdata/v1/aa", Position{}))) }

func TestOpenAtEveryOffset(t *testing.T) {
	prefix := newPrefix(t)
	writeSample(prefix)
	all := must(readFrom(prefix, Position{}))
	r := must(OpenReader(prefix, Position{}))
	defer r.Close()
	next := map[Position]int{}
	for i := range all {
		check(r.Next(new(Record)))
		next[all[i].Pos], next[r.Position()] = i, i+1
	}
	for _, f := range must(Files(prefix)) {
		for rba := int64(-1); rba < f.Size+3; rba++ {
			at := Position{f.Seqno, rba}
			recs, err := readFrom(prefix, at)
			i, known := next[at]
			if _, refused := errors.AsType[*PositionError](err); refused && !known {
				continue
			}
			if !known { // a frame that is no record
				i = len(all) - len(recs)
			}
			if err != nil || rba > f.Size || !sameRecords(recs, all[i:]) {
				t.Fatalf("at %s: %d records, error %v; want %d", at, len(recs), err, len(all)-i)
			}
		}
	}
}

func TestOnlyDurableCommitsAreRead(t *testing.T) {
	prefix := newPrefix(t)
	r := must(OpenReader(prefix, Position{}))
	defer r.Close()
	if wantCommits(t, r, ""); r.ID() != "" {
		t.Errorf("a trail with no file has the ID %q", r.ID())
	}
	w := must(OpenWriter(prefix, WriterOptions{FileSize: 1000}))
	defer w.Close()
	commit(w, 1, 1)
	check(w.flush())
	wantCommits(t, r, "")
	begin(w, 2, 200)
	check(w.Sync())
	wantCommits(t, r, "1")
	check(w.Abandon())
	wantCommits(t, r, "")
	begin(w, 3, 2)
	check(w.flush())
	check(w.Abandon())
	begin(w, 4, 2)
	check(w.Abandon())
	commit(w, 5, 300)
	wantCommits(t, r, "")
	check(w.Sync())
	if wantCommits(t, r, "5"); r.ID() != w.ID() || r.Position() != must(End(prefix)) {
		t.Errorf("the reader is at %s of %s, the writer at %s of %s", r.Position(), r.ID(), w.Position(), w.ID())
	}
}

func TestOneWriter(t *testing.T) {
	prefix := newPrefix(t)
	w := must(OpenWriter(prefix, WriterOptions{}))
	if _, err := OpenWriter(prefix, WriterOptions{}); !errors.Is(err, ErrLocked) {
		t.Errorf("a second writer got %v", err)
	}
	check(w.Close())
	check(must(OpenWriter(prefix, WriterOptions{})).Close())
}

func BenchmarkReader(b *testing.B) {
	prefix := newPrefix(b)
	w := must(OpenWriter(prefix, WriterOptions{}))
	rec := Record{Op: OpUpdate, Table: orders, After: Row{Text("1234567"), Text("some text"), Text("100.25")}}
	for n := range 50_000 {
		check(w.Begin(txnNo(n)))
		for range 4 {
			check(w.Append(&rec))
		}
		check(w.Commit())
	}
	check(w.Close())
	r := must(OpenReader(prefix, Position{}))
	b.ReportAllocs()
	for b.Loop() {
		if err := r.Next(&rec); errors.Is(err, ErrEnd) {
			r.Close()
			r = must(OpenReader(prefix, Position{}))
		} else {
			check(err)
		}
	}
	r.Close()
}
