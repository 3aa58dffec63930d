package jsonin

import (
	"strings"
	"testing"

	"github.com/cairn-cdc/cairn/trail"
)

// twin is a snapshot's row that equals all others, and was read at a time of its own.
func twin(nanos string) string { return dbz("r", `"after":{"a":1}`, 10, `,"ts_ns":`+nanos) }

func TestEqualChangesAreNotRepeats(t *testing.T) {
	between := dbz("u", `"after":{"b":1}`, 20, "")
	mysql := func(gtid string) string {
		return `{"after":{"a":1},"op":"c","source":{"db":"d","table":"t","file":"b.1","pos":4,"row":0,"gtid":"` + gtid + `"}}`
	}
	for name, imports := range map[string][]string{
		"a snapshot in two imports":        {twin("1"), twin("2"), twin("1") + twin("2")},
		"a snapshot among other topics":    {twin("1") + between + twin("2"), twin("2")},
		"two transactions at one position": {mysql("0-1-1") + mysql("0-1-2"), mysql("0-1-2")},
	} {
		prefix := prefixIn(t.TempDir())
		for _, input := range imports {
			must(importAs(debezium, prefix, strings.NewReader(input)))
		}
		if got := outline(prefix); strings.Count(got, "insert(a=1)") != 2 {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

// The rows of a COPY share an LSN, which may be below that of a transaction that committed earlier.
func TestLaneResumesAmongEqualRows(t *testing.T) {
	earlier, copied := dbz("c", `"after":{"a":2}`, 30, ""), dbz("c", `"after":{"a":1}`, 20, "")
	prefix, note := prefixIn(t.TempDir()), ""
	for _, session := range [][]string{{earlier, copied}, {copied}, {copied}, {earlier, copied}} {
		w := must(trail.OpenWriter(prefix, trail.WriterOptions{}))
		sink := NewRecall(w, prefix).NewSink(Lane{
			Name: "t/0", Note: note, Captures: func(trail.Name) bool { return true }, Wrote: func(*trail.Record) {},
			Mark: func(latest string, _ Reach) string { note = latest; return latest },
		})
		decoder := must(FormatNamed(debezium)).New(sink)
		for _, message := range session {
			check(decoder.Decode(must(Parse([]byte(message)))))
		}
		check(decoder.End())
		sink.Close()
		check(w.Close())
	}
	if got := outline(prefix); got != "insert(a=2) ;"+strings.Repeat(" insert(a=1) ;", 3) {
		t.Errorf("got %s", got)
	}
}

func TestNegativePosIsNoPosition(t *testing.T) {
	const row = `{"table":"s.t","op_type":"I","pos":"-0000000000000000001","after":{"a":1}}`
	if got := must(importAs("ogg-json", prefixIn(t.TempDir()), strings.NewReader(row+row))); got.Changes != 2 {
		t.Errorf("imported %+v", got)
	}
}
