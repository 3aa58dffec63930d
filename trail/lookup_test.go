package trail

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestLookups(t *testing.T) {
	prefix := newPrefix(t)
	trail := Native{Layout{Path: prefix}}
	if end, at := must(trail.End()), must(Seek(trail, epoch)); end != (Position{}) || at != end || must(Backlog(trail, end)) != 0 {
		t.Errorf("an empty trail ends at %s, and Seek gives %s", end, at)
	}
	writeSample(prefix)
	all, end := must(readFrom(prefix, Position{})), must(trail.End())

	backlog := must(Backlog(trail, Position{}))
	if size := len(bytes.Join(snap(prefix), nil)); backlog != int64(size) || must(Backlog(trail, end)) != 0 {
		t.Errorf("the backlog is %d of %d bytes", backlog, size)
	}
	for i, rec := range all {
		left := must(Backlog(trail, rec.Pos))
		if left >= backlog || left <= 0 {
			t.Errorf("the backlog goes from %d to %d at %s", backlog, left, rec.Pos)
		}
		backlog = left

		if at := must(Seek(trail, rec.Txn.Time)); at != rec.Txn.Start {
			t.Errorf("Seek gives %s, want %s", at, rec.Txn.Start)
		}
		before, after, err := Around(trail, rec.Pos)
		rest := all[i:]
		for len(rest) > 0 && !rest[0].First && rest[0].Op != OpHeartbeat {
			rest = rest[1:]
		}
		if err != nil || before != rec.Txn.Start || !sameRecords(must(readFrom(prefix, after)), rest) {
			t.Errorf("around %s: %s to %s, error %v", rec.Pos, before, after, err)
		}
	}
	if at := must(Seek(trail, epoch.Add(time.Hour))); at != end {
		t.Errorf("Seek past the last transaction gives %s, want %s", at, end)
	}
}

func TestLoneFile(t *testing.T) {
	prefix := newPrefix(t)
	w := must(OpenWriter(prefix, WriterOptions{FileSize: 1}))
	commit(w, 1, 1)
	commit(w, 2, 1)
	commit(w, 3, 2)
	check(w.Close())
	open := func(seqno int) (Cursor, error) {
		return Native{Layout{Path: pathOf(prefix, seqno), Lone: true}}.Open(Position{})
	}
	second, third := must(open(1)), must(open(2))
	defer second.Close()
	defer third.Close()
	wantCommits(t, second, "2")
	if _, err := drain(third); err == nil || !strings.Contains(err.Error(), "goes on in the trail's next file") {
		t.Errorf("a file with half a transaction gave %v", err)
	}
	_, err := open(9)
	if _, missing := errors.AsType[*MissingFileError](err); !missing {
		t.Errorf("a file that does not exist gave %v", err)
	}
}

func TestSpool(t *testing.T) {
	w := must(OpenWriter(newPrefix(t), WriterOptions{}))
	defer w.Close()
	s := w.NewSpool()
	for _, changes := range []int{200_000, 7} {
		for i := range changes {
			rec := change(i)
			check(s.Add(&rec))
		}
		if len(s.block) > spoolBlock || s.Len() != changes {
			t.Fatalf("%d changes take %d bytes of memory", s.Len(), len(s.block))
		}
		i := 0
		for rec, err := range s.All() {
			if err != nil || !reflect.DeepEqual(*rec, change(i)) {
				t.Fatalf("change %d is %+v, error %v", i, rec, err)
			}
			i++
		}
		if s.Reset(); i != changes {
			t.Fatalf("got %d of %d changes back", i, changes)
		}
	}
}

func TestLargeRecord(t *testing.T) {
	prefix := newPrefix(t)
	w := must(OpenWriter(prefix, WriterOptions{}))
	large := Record{Op: OpInsert, Table: orders, After: Row{Text("1"), Text(strings.Repeat("abc", 2<<20))}}
	begin(w, 1, 1)
	check(w.Append(&large))
	check(w.Commit())
	check(w.Close())
	if recs := must(readFrom(prefix, Position{})); len(recs) != 3 || !recs[1].Last || recs[1].After[1] != large.After[1] {
		t.Errorf("the large record did not come back among %d", len(recs))
	}
}
