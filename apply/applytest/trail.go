package applytest

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/cairn-cdc/cairn/apply/internal/rig"
	"github.com/cairn-cdc/cairn/trail"
)

// transaction is the changes of one source transaction.
type transaction []trail.Record

// place is a record's transaction and its index in that, both from 1.
type place struct{ txn, record int }

// Trail is a trail on disk, whose transactions have the CSNs 1, 2 and so on.
type Trail struct {
	trail.Native
	fixture *Fixture
	writer  *trail.Writer
	sources map[string]*trail.Table
	// places names the records, and bounds has the number of transactions before each boundary.
	places map[trail.Position]place
	bounds map[trail.Position]int
	count  int
}

// Trail starts a trail with a script, as Append takes it.
func (f *Fixture) Trail(script string) *Trail {
	prefix := filepath.Join(f.TempDir(), "aa")
	t := &Trail{
		Path:    prefix,
		fixture: f,
		writer:  rig.Must(trail.OpenWriter(prefix, trail.WriterOptions{})),
		sources: map[string]*trail.Table{},
		places:  map[trail.Position]place{},
		bounds:  map[trail.Position]int{},
	}
	f.Cleanup(func() { t.writer.Close() })
	t.Append(script)
	return t
}

// Append adds the transactions of a script, whose steps end with a semicolon or a line:
//
//	insert t 1|a; update t 1 1|b; commit
//	delete t 1; truncate t
//
// An update has the old row and then the new. The last commit may be left out.
// Table t is src.t, which is shaped like the fixture's table t.
func (t *Trail) Append(script string) {
	var history []transaction
	var open transaction
	for _, words := range steps(script + ";commit") {
		if words[0] != "commit" {
			open = append(open, t.record(words))
		} else if len(open) > 0 {
			history, open = append(history, open), nil
		}
	}
	t.write(history)
}

// steps returns the words of each step of a script.
func steps(script string) (all [][]string) {
	for step := range strings.FieldsFuncSeq(script, func(r rune) bool { return r == ';' || r == '\n' }) {
		if words := strings.Fields(step); len(words) > 0 {
			all = append(all, words)
		}
	}
	return all
}

func (t *Trail) record(words []string) trail.Record {
	table := words[1]
	if t.sources[table] == nil {
		t.sources[table] = t.fixture.source(table)
	}
	rec := trail.Record{Table: t.sources[table]}
	switch words[0] {
	case "insert":
		rec.Op, rec.After = trail.OpInsert, parseRow(words[2])
	case "update":
		rec.Op, rec.Before, rec.After = trail.OpUpdate, parseRow(words[2]), parseRow(words[3])
	case "delete":
		rec.Op, rec.Before = trail.OpDelete, parseRow(words[2])
	case "truncate":
		rec.Op = trail.OpTruncate
	default:
		t.fixture.Fatalf("a script has no step %q", words[0])
	}
	return rec
}

func (t *Trail) write(history []transaction) {
	f := t.fixture
	for _, txn := range history {
		t.count++
		csn := strconv.Itoa(t.count)
		f.OK(t.writer.Begin(trail.Txn{CSN: trail.CSN(csn), XID: csn, Time: time.Now()}))
		for i := range txn {
			f.OK(t.writer.Append(&txn[i]))
		}
		f.OK(t.writer.Commit())
	}
	f.OK(t.writer.Sync())
	t.index()
}

func (t *Trail) index() {
	reader := rig.Must(t.Open(trail.Position{}))
	defer reader.Close()
	t.bounds[trail.Position{}] = 0
	at := place{txn: 1}
	for {
		var rec trail.Record
		err := reader.Next(&rec)
		if errors.Is(err, trail.ErrEnd) {
			return
		}
		t.fixture.OK(err)
		at.record++
		t.places[rec.Pos], t.bounds[rec.Txn.Start] = at, at.txn-1
		if rec.Op == trail.OpCommit {
			t.bounds[reader.Position()] = at.txn
			at = place{txn: at.txn + 1}
		}
	}
}
