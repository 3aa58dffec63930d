package jsonin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/cairn-cdc/cairn/trail"
)

const (
	insertLine = `{"op":"insert","table":"public.t","after":{"id":1,"v":"é"}}` + "\n"
	commitLine = `{"op":"commit","csn":"10","xid":"7","time":"2027-01-02T10:00:00Z"}` + "\n"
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

func prefixIn(dir string) string { return filepath.Join(must(os.MkdirTemp(dir, "")), "aa") }

func importFrom(ctx context.Context, prefix string, input io.Reader) (Result, error) {
	w := must(trail.OpenWriter(prefix, trail.WriterOptions{}))
	defer func() { check(w.Close()) }()
	return Import(ctx, input, formats[0], w, prefix)
}

func importText(prefix, text string) (Result, error) {
	return importFrom(context.Background(), prefix, strings.NewReader(text))
}

// readAll returns a trail's records, without their positions.
func readAll(prefix string) (recs []trail.Record) {
	r := must(trail.OpenReader(prefix, trail.Position{}))
	defer r.Close()
	for {
		var rec trail.Record
		err := r.Next(&rec)
		if errors.Is(err, trail.ErrEnd) {
			return recs
		}
		check(err)
		rec.Pos, rec.Txn.Start = trail.Position{}, trail.Position{}
		recs = append(recs, rec)
	}
}

func dump(prefix string) string {
	var (
		d Dumper
		b []byte
	)
	for _, rec := range readAll(prefix) {
		b = d.Append(b, &rec)
	}
	return strings.ReplaceAll(string(b), `,"seqno":0,"rba":0`, "")
}

var definitionLines = regexp.MustCompile(`(?m)^\{"op":"(table|procedure)".*\n`)

func changes(prefix string) string { return definitionLines.ReplaceAllString(dump(prefix), "") }

func TestValues(t *testing.T) {
	for written, want := range map[string]string{
		`9007199254740993`:             "9007199254740993",
		`-0.10000000000000000000100`:   "-0.10000000000000000000100",
		`1E400`:                        "1E400",
		`true`:                         "true",
		`""`:                           "",
		`"null"`:                       "null",
		`"\u0000\ud83d\ude00\"\\\/\t"`: "\x00😀\"\\/\t",
		`{"a": [1.10, "}\"]"]}`:        `{"a": [1.10, "}\"]"]}`,
		`[]`:                           "[]",
	} {
		prefix := prefixIn(t.TempDir())
		must(importText(prefix, `{"op":"insert","table":"t","after":{"v": `+written+` ,"n":null}}`+commitLine))
		if got := readAll(prefix)[0].After; !reflect.DeepEqual(got, trail.Row{trail.Text(want), trail.NullValue()}) {
			t.Errorf("%s arrived as %+v", written, got)
		}
	}
}

func TestDefinitionGrows(t *testing.T) {
	prefix := prefixIn(t.TempDir())
	must(importText(prefix, insertLine+`
		{"op":"update","table":"public.t","before":{"id":1},"after":{"w":2,"id":1}}
		{"op":"delete","table":"\"public\".t","before":{"id":1}}
		{"op":"call","name":"public.t","args":[5,null]}`+commitLine))
	recs := readAll(prefix)
	if len(recs[0].Table.Columns) != 2 || len(recs[1].Table.Columns) != 3 || recs[2].Table != recs[1].Table {
		t.Errorf("the definitions are %+v, %+v and %+v", recs[0].Table, recs[1].Table, recs[2].Table)
	}
	if want := (trail.Row{trail.Text("1"), {}, trail.Text("2")}); !reflect.DeepEqual(recs[1].After, want) {
		t.Errorf("the update has %+v", recs[1].After)
	}
	if call := `{"op":"call","name":"public.t","args":{"$1":5,"$2":null}}`; !strings.Contains(dump(prefix), call) {
		t.Errorf("the dump lacks %s:\n%s", call, dump(prefix))
	}
}

func TestInputAsPeopleSaveIt(t *testing.T) {
	clean := insertLine + commitLine
	for name, text := range map[string]string{
		"CRLF and blank lines": "\r\n" + strings.ReplaceAll(clean, "\n", "\r\n\r\n"),
		"BOM":                  "\ufeff" + clean,
		"UTF-16":               must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"no last newline":      strings.TrimSpace(clean),
		"indented":             strings.ReplaceAll(clean, ",", ",\n  "),
		"letter case":          strings.NewReplacer(`"op"`, `"Op"`, "insert", "INSERT", "csn", "CSN").Replace(clean),
		"bare numbers":         strings.NewReplacer(`"10"`, "10", `"7"`, "7").Replace(clean),
		"an LSN":               strings.Replace(clean, `"10"`, `"0/A"`, 1),
		"a zone":               strings.Replace(clean, "2027-01-02T10:00:00Z", "2027/01/02 12:00:00.000+02", 1),
		"null fields":          strings.Replace(clean, `"after"`, `"before":null,"after"`, 1),
	} {
		prefix := prefixIn(t.TempDir())
		if _, err := importText(prefix, text); err != nil || changes(prefix) != clean {
			t.Errorf("%s: error %v, and the trail has\n%s", name, err, changes(prefix))
		}
	}
}

func TestBadLineKeepsWhatCameBefore(t *testing.T) {
	for line, want := range map[string]string{
		`{"op":"insert","table":"t","after":{"id":1`: "invalid JSON",
		`nonsense`:                      "invalid JSON",
		"{\"op\":\"\xe9\"}":             "save the input as UTF-8",
		`{"op":"\ud800"}`:               "invalid JSON",
		strings.Repeat("[", 1<<20):      "max depth",
		`[{"op":"commit"}]`:             "expected a JSON object, found an array",
		`{"kind":"insert"}`:             `no "op"`,
		`{"op":"merge"}`:                `unknown op "merge"`,
		`{"op":"commit","op":"commit"}`: "given twice",
		`{"op":"update","table":"t","befor":{},"after":{}}`:            `unknown field "befor"`,
		`{"op":"delete","table":"t","after":{"id":1}}`:                 `"after" does not belong`,
		`{"op":"delete","table":"t"}`:                                  `needs "before"`,
		`{"op":"delete","table":"t","before":{}}`:                      `at least the key`,
		`{"op":"insert","table":"t"}`:                                  `needs "after"`,
		`{"op":"insert","after":{}}`:                                   `"table" must be a name`,
		`{"op":"insert","table":"a..b","after":{}}`:                    "is not a name",
		`{"op":"insert","table":"t","after":[1]}`:                      "expected an object of columns",
		`{"op":"insert","table":"t","after":{"a":1,"a":2}}`:            `column "a" is given twice`,
		`{"op":"table","table":"t","columns":[{"name":"a","kind":1}]}`: "unknown kind",
		`{"op":"commit","csn":9}`:                                      "lower than the trail's last, 10",
		`{"op":"commit","csn":1.5}`:                                    "neither a whole number",
		`{"op":"commit","time":"01/02/2027"}`:                          "year first",
		`{"op":"heartbeat","time":"2028-01-01"}`:                       "inside a transaction",
	} {
		prefix := prefixIn(t.TempDir())
		result, err := importText(prefix, insertLine+commitLine+"\n"+insertLine+line+"\n"+`{"op":"commit"}`)
		if err == nil || !strings.HasPrefix(err.Error(), "line 5: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q on line 5", line, err, want)
		}
		if got := changes(prefix); got != insertLine+commitLine || result.Transactions != 1 || result.ResumeLine != 4 {
			t.Errorf("%.80s: the result is %+v, and the trail has\n%s", line, result, got)
		}
	}
}

func TestUnfinishedTransaction(t *testing.T) {
	prefix := prefixIn(t.TempDir())
	_, err := importText(prefix, insertLine+commitLine+insertLine+insertLine)
	if err == nil || !strings.HasPrefix(err.Error(), "line 3: the input ends before the commit") || len(readAll(prefix)) != 2 {
		t.Errorf("got %v and %d records", err, len(readAll(prefix)))
	}
}

func TestMissingCSNAndTime(t *testing.T) {
	prefix, start := prefixIn(t.TempDir()), time.Now()
	must(importText(prefix, `{"op":"commit"} {"op":"commit","csn":99999999999999999999}`))
	must(importText(prefix, `{"op":"commit"}`))
	recs := readAll(prefix)
	if recs[0].Txn.CSN != "1" || recs[2].Txn.CSN != "100000000000000000000" || recs[0].Txn.Time.Before(start) {
		t.Errorf("got %+v and %+v", recs[0].Txn, recs[2].Txn)
	}
}

func TestOverlappingInput(t *testing.T) {
	txn := func(csn int, xid, after string) string {
		return fmt.Sprintf(`{"op":"insert","table":"t","after":{%s}} {"op":"commit","csn":%d,"xid":%q}`, after, csn, xid)
	}
	a, b, c, d := txn(1, "a", `"v":1`), txn(2, "b", `"id":2,"v":1`), txn(2, "c", `"id":3`), txn(2, "d", `"id":4`)
	prefix := prefixIn(t.TempDir())
	must(importText(prefix, a+b+c))
	if got := must(importText(prefix, b+c+d)); got.Counts != (Counts{Transactions: 1, Changes: 1, Repeats: 2}) {
		t.Errorf("got %+v", got)
	}
	if _, err := importText(prefix, txn(1, "a", `"v":2`)); err == nil {
		t.Error("other changes under an old CSN were taken for a repeat")
	}
}

func TestCommitsFromAPipeShowAtOnce(t *testing.T) {
	prefix := prefixIn(t.TempDir())
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	input, pipe := io.Pipe()
	defer pipe.Close()
	done := make(chan error)
	go func() {
		_, err := importFrom(ctx, prefix, input)
		done <- err
	}()
	must(io.WriteString(pipe, insertLine+commitLine+insertLine+`{"op":"com`))
	r := must(trail.OpenReader(prefix, trail.Position{}))
	defer r.Close()
	for errors.Is(r.Next(new(trail.Record)), trail.ErrEnd) {
		check(r.Wait(ctx))
	}
	stop()
	if err := <-done; !errors.Is(err, context.Canceled) || changes(prefix) != insertLine+commitLine {
		t.Errorf("got %v, and the trail has\n%s", err, changes(prefix))
	}
}

var anyText = rapid.OneOf(
	rapid.String(),
	rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, 6), func(b []byte) string { return string(b) }),
	rapid.SampledFrom([]string{"t", "true", "null", "0", "-0", "007", "-12", "1e3", "a.b", `"`, " a", `\u0041`, "{}"}),
)

var anyName = anyText.Filter(func(s string) bool { return s != "" })

var anyValue = rapid.OneOf(rapid.Map(anyText, trail.Text), rapid.SampledFrom([]trail.Value{{}, trail.NullValue()}))

func drawTable(t *rapid.T) *trail.Table {
	table := &trail.Table{
		Name:       trail.Name{Catalog: anyText.Draw(t, "catalog"), Schema: anyText.Draw(t, "schema"), Table: anyName.Draw(t, "table")},
		FullBefore: rapid.Bool().Draw(t, "full"), Procedure: rapid.Bool().Draw(t, "procedure"),
	}
	for _, name := range rapid.SliceOfNDistinct(anyName, 0, 4, rapid.ID).Draw(t, "columns") {
		n := rapid.IntRange(0, int(trail.KindOther)).Draw(t, "kind")
		table.Columns = append(table.Columns, trail.Column{
			Name: name, Kind: trail.Kind(n), Type: anyText.Draw(t, "type"), Size: n, Scale: 3 - n, NotNull: n%2 == 0, Key: n%3 == 0,
			Backfill: anyValue.Draw(t, "backfill"),
		})
	}
	return table
}

func drawChange(t *rapid.T, table *trail.Table) trail.Record {
	row := func() trail.Row {
		row := append(trail.Row{}, rapid.SliceOfN(anyValue, 0, len(table.Columns)).Draw(t, "row")...)
		for len(row) > 0 && row[len(row)-1].State == trail.Absent {
			row = row[:len(row)-1]
		}
		return row
	}
	if table.Procedure {
		return trail.Record{Op: trail.OpCall, Table: table, After: row()}
	}
	part := *table
	part.Partition = trail.Name{Schema: anyText.Draw(t, "schema"), Table: anyName.Draw(t, "partition")}
	return rapid.SampledFrom([]trail.Record{
		{Op: trail.OpInsert, Table: table, After: row(), Tokens: []trail.Token{{Name: "R", Value: anyText.Draw(t, "token")}}},
		{Op: trail.OpUpdate, Table: table, After: row()},
		{Op: trail.OpUpdate, Table: table, Before: row(), After: row()},
		{Op: trail.OpDelete, Table: table, Before: row()},
		{Op: trail.OpTruncate, Table: table},
		{Op: trail.OpTruncate, Table: &part},
		{Op: trail.OpDefine, Table: table},
	}).Draw(t, "change")
}

func TestDumpImportsBack(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		first, second := prefixIn(dir), prefixIn(dir)
		w := must(trail.OpenWriter(first, trail.WriterOptions{}))
		tables := rapid.SliceOfN(rapid.Custom(drawTable), 1, 3).Draw(t, "tables")
		for n := range int64(3) {
			check(w.Heartbeat(trail.Txn{Time: time.Unix(n, 0)}))
			check(w.Begin(trail.Txn{CSN: trail.CSNOf(uint64(n / 2)), XID: anyText.Draw(t, "xid"), Time: time.Unix(n, 1)}))
			for _, table := range rapid.SliceOfN(rapid.SampledFrom(tables), 0, 4).Draw(t, "changes") {
				rec := drawChange(t, table)
				check(w.Append(&rec))
			}
			check(w.Commit())
		}
		check(w.Close())
		text := dump(first)
		for line := range strings.Lines(text) {
			if !json.Valid([]byte(line)) {
				t.Fatalf("not JSON: %s", line)
			}
		}
		if _, err := importText(second, text); err != nil || !reflect.DeepEqual(readAll(first), readAll(second)) {
			t.Fatalf("error %v; the dump\n%s\ncame back as\n%s", err, text, dump(second))
		}
	})
}

func FuzzImport(f *testing.F) {
	f.Add(insertLine + commitLine)
	f.Add(`{"op":"table","table":"a.\"b\"","columns":[{"name":"b","kind":"bool","backfill":true}]} {"op":"commit"}`)
	f.Add(`{"op":"call","name":"p","args":["\u00ff\ud83d\ude00",{"a":[]}],"tokens":{"a":1},"bytes":false} {"op":"commit"}`)
	f.Fuzz(func(t *testing.T, text string) {
		first, second := prefixIn(t.TempDir()), prefixIn(t.TempDir())
		_, err := importText(first, text)
		if _, named := errors.AsType[*LineError](err); err != nil && !named {
			t.Fatalf("%v names no line", err)
		}
		if _, err := importText(second, dump(first)); err != nil || changes(second) != changes(first) {
			t.Fatalf("error %v; the dump\n%s\ncame back as\n%s", err, dump(first), dump(second))
		}
	})
}

func BenchmarkImport(b *testing.B) {
	const update = `{"op":"update","table":"public.accounts","before":{"aid":123456},` +
		`"after":{"aid":123456,"bid":3,"abalance":-1234,"filler":"some filler text"}}` + "\n"
	text := strings.Repeat(strings.Repeat(update, 4)+commitLine, 25_000)
	b.ReportAllocs()
	for b.Loop() {
		must(importText(prefixIn(b.TempDir()), text))
	}
	b.ReportMetric(float64(b.N)*100_000/b.Elapsed().Seconds(), "changes/s")
}
