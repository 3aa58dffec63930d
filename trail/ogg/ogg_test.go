package ogg

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/trail"
)

// The files here are built to the layout that the package reads, so they test
// its logic. Only TestRealSample tests the layout.

func u16(n int) string { return string(binary.BigEndian.AppendUint16(nil, uint16(n))) }
func u32(n int) string { return string(binary.BigEndian.AppendUint32(nil, uint32(n))) }
func u64(n int) string { return string(binary.BigEndian.AppendUint64(nil, uint64(n))) }

func sized(s string) string { return u16(len(s)) + s }

func token(id byte, parts ...string) string {
	return string([]byte{id, 0}) + sized(strings.Join(parts, ""))
}

func framed(id byte, body string) string {
	size := u16(len(body) + 8)
	return string([]byte{id, 1}) + size + body + "Z\x01" + size
}

func fileHeader(seqno, level int) string {
	return framed('F', token(0x30, signature, token(0x31, u16(level)), token(0x38, u32(seqno)))+token(0x32, token(0x30, u16(7))))
}

func rawRecord(op, kind, place byte, tail, data, tokens string) string {
	image := map[bool]byte{false: 'A', true: 'B'}[op == opDelete]
	header := string([]byte{'E', 0, 0, image}) + u16(len(data)) + string([]byte{op, kind}) + u64(julianEpoch+1_500_000) +
		u64(0) + u16(1) + u16(1) + string([]byte{place, 'R', 0, 0, 0, 1}) + tail
	return framed('G', token('H', header)+token('D', data)+token('T', tokens))
}

func definition(version int) string {
	var columns string
	for i, c := range [][4]int{ // type, Oracle's type, sub-type, scale
		{typeVarying, oracleNumber, subNumberAsText}, {typeVarying, oracleVarchar2}, {typeInt64, oracleNumber, subBinaryNumber, 2},
		{typeDateTime, oracleTimestamp}, {typeVarying, 23, 4},
	} {
		attributes := u16(c[0]) + u32(9) + strings.Repeat("\x00", 20) + u32(-1) + u16(c[1]) + u16(c[2]) + u32(0) + u16(c[3]) + u32(0)
		columns += sized(sized(sized(fmt.Sprint("C", i))+attributes) + sized(""))
	}
	return rawRecord(opMetadata, metaTable, placeOnly, "S.T\x00", token(0x30, token(1, u16(version)), token(3, u16(5), columns)), "")
}

func column(i int, raw string) string { return u16(i) + sized(u16(0)+raw) }

func key(id string) string { return column(0, sized(id)) }

func change(op, place byte, data string) string {
	return rawRecord(op, 0xff, place, u16(1), data, token('L', "42")+token('6', "1.2.3"))
}

func write(t testing.TB, files ...string) Trail {
	t.Helper()
	tr := Trail{trail.Layout{Path: filepath.Join(t.TempDir(), "tr")}}
	rewrite(t, tr, files...)
	return tr
}

func rewrite(t testing.TB, tr Trail, files ...string) {
	t.Helper()
	for seqno, content := range files {
		if err := os.WriteFile(tr.FilePath(int64(seqno)), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// drain returns the records up to the end or an error, and the position after each.
func drain(c trail.Cursor) (recs []trail.Record, after []trail.Position, err error) {
	for {
		var rec trail.Record
		if err := c.Next(&rec); errors.Is(err, trail.ErrEnd) {
			return recs, after, nil
		} else if err != nil {
			return recs, after, err
		}
		recs, after = append(recs, rec), append(after, c.Position())
	}
}

func read(tr Trail, at trail.Position) ([]trail.Record, []trail.Position, error) {
	c, err := tr.Open(at)
	if err != nil {
		return nil, nil, err
	}
	defer c.Close()
	return drain(c)
}

// twoFiles has three transactions, of which the second spans the files.
var twoFiles = []string{
	fileHeader(0, 5) + definition(1) + change(opInsert, placeOnly, key("1")) + change(opCompressedUpdate, placeFirst, key("2")),
	fileHeader(1, 5) + definition(1) + change(opKeyUpdate, placeMiddle, sized(key("3"))+key("4")) +
		change(opUnifiedUpdate, placeLast, u32(len(key("5")))+key("5")+key("6")) +
		change(opDelete, placeFirst, key("7")) + definition(1) + change(opTruncate, placeLast, ""),
}

func TestOperations(t *testing.T) {
	recs, _, err := read(write(t, twoFiles...), trail.Position{})
	var got []string
	for _, rec := range recs {
		got = append(got, fmt.Sprintf("%s %s>%s", rec.Op, rec.Before.At(0).Text, rec.After.At(0).Text))
		if rec.Txn.CSN != "42" || rec.Txn.XID != "1.2.3" || !rec.Txn.Time.Equal(time.UnixMilli(1500)) {
			t.Errorf("the transaction is %+v", rec.Txn)
		}
		if rec.Table != nil && rec.Table != recs[0].Table {
			t.Errorf("the definition has a new pointer at %s", rec.Pos)
		}
	}
	want := "insert >1, commit >, update >2, update 3>4, update 5>6, commit >, delete 7>, truncate >, commit >"
	if err != nil || strings.Join(got, ", ") != want {
		t.Errorf("got %q and error %v", got, err)
	}
}

// checkResume opens a trail at every offset.
func checkResume(t *testing.T, tr Trail) {
	t.Helper()
	all, after, _ := read(tr, trail.Position{})
	next := map[trail.Position]int{}
	for i, rec := range all {
		next[rec.Pos], next[after[i]] = i, i+1
	}
	if end, err := tr.End(); err != nil || end != after[len(after)-1] {
		t.Errorf("End is %s, error %v", end, err)
	}
	files, _ := tr.Files()
	for _, f := range files {
		for rba := range f.Size + 2 {
			at := trail.Position{Seqno: f.Seqno, RBA: rba}
			recs, _, err := read(tr, at)
			i, known := next[at]
			if _, refused := errors.AsType[*trail.PositionError](err); refused && !known {
				continue
			}
			if !known { // metadata
				i = len(all) - len(recs)
			}
			if err != nil || rba > f.Size || !reflect.DeepEqual(append(all[:0:0], recs...), append(all[:0:0], all[i:]...)) {
				t.Fatalf("at %s: %d records, error %v; want %d", at, len(recs), err, len(all)-i)
			}
		}
	}
}

func TestOpenAtEveryOffset(t *testing.T) { checkResume(t, write(t, twoFiles...)) }

func TestGrowingFile(t *testing.T) {
	tr := write(t, "")
	c, err := tr.Open(trail.Position{})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	var seen []trail.Record
	for seqno, content := range twoFiles {
		for size := range len(content) + 1 {
			rewrite(t, tr, append(twoFiles[:seqno:seqno], content[:size])...)
			recs, _, err := drain(c)
			if seen = append(seen, recs...); err != nil || len(seen) > 0 && seen[len(seen)-1].Op != trail.OpCommit {
				t.Fatalf("file %d of %d bytes: %d records, error %v", seqno, size, len(seen), err)
			}
		}
	}
	if all, _, _ := read(tr, trail.Position{}); !reflect.DeepEqual(seen, all) {
		t.Errorf("saw %d of %d records", len(seen), len(all))
	}
}

func TestValues(t *testing.T) {
	for data, want := range map[string]trail.Row{
		key("-.5"):               {trail.Text("-0.5"), {}, {}, {}, {}},
		column(1, sized("a b ")): {{}, trail.Text("a b "), {}, {}, {}},
		u16(1) + sized(u16(nullIndicator)+u16(0)):  {{}, trail.NullValue(), {}, {}, {}},
		column(2, u64(-5)):                         {{}, {}, trail.Text("-0.05"), {}, {}},
		column(2, u64(9007199254740993)):           {{}, {}, trail.Text("90071992547409.93"), {}, {}},
		column(3, "1999-12-31:23:00:01.250000000"): {{}, {}, {}, trail.Text("1999-12-31 23:00:01.25"), {}},
	} {
		recs, _, err := read(write(t, fileHeader(0, 5)+definition(1)+change(opInsert, placeOnly, data)), trail.Position{})
		if err != nil || !reflect.DeepEqual(recs[0].After, want) {
			t.Errorf("%q: got %+v and error %v, want %+v", data, recs, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	good := fileHeader(0, 5) + definition(1) + change(opInsert, placeOnly, key("1"))
	insert := func(data string) string { return change(opInsert, placeOnly, data) }
	continued := []byte(insert(key("1")))
	continued[2*tokenHead+atContinued+2] = 1
	for bad, want := range map[string]string{
		definition(11) + insert(key("1")):                  "definition of version 11",
		change(135, placeOnly, ""):                         "operation type 135",
		change(opDDL, placeOnly, "x"):                      "a DDL record",
		string(continued):                                  "as for a LOB",
		insert(column(1, sized("é"))):                      "not ASCII",
		insert(column(4, sized("ab"))):                     "Oracle type 23",
		insert(key("1e5x")):                                `column "C0"`,
		insert(column(2, u32(1))):                          `column "C2"`,
		insert(column(3, "1999-12-31:23:00:01 +01:00")):    `column "C3"`,
		insert(u16(1) + sized(u16(1)+sized("a"))):          `column "C1"`,
		insert(u16(1) + sized(u16(-1)+sized("a"))):         `column "C1"`,
		insert(column(9, "")):                              "do not add up",
		change(opInsert, placeLast, key("1")):              "belongs to no transaction",
		rawRecord(opInsert, 0, placeOnly, u16(2), "", ""):  "no readable definition",
		framed('G', token('U', "user")) + insert(key("1")): "user tokens",
	} {
		recs, _, err := read(write(t, good+bad), trail.Position{})
		refusal, ok := errors.AsType[*UnsupportedError](err)
		if !ok || len(recs) != 2 || refusal.Pos.RBA != int64(len(good)) || !strings.Contains(refusal.What, want) ||
			!strings.Contains(err.Error(), "ogg-json") {
			t.Errorf("got %d records and %v; want %q at rba %d", len(recs), err, want, len(good))
		}
	}
	for content, want := range map[string]string{
		fileHeader(0, 6): "format level 6",
		strings.Replace(good, "\x00\x08GG", "\x08\x00GG", 1):             "big-endian",
		good + change(opInsert, placeFirst, key("2")) + insert(key("3")): "starts before the last one has ended",
		good + strings.Replace(insert(key("2")), "Z\x01", "Y\x01", 1):    "damaged",
	} {
		if _, _, err := read(write(t, content), trail.Position{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRealSample(t *testing.T) {
	if os.Getenv("CAIRN_SAMPLES") == "" {
		t.Skip("CAIRN_SAMPLES does not name a folder of samples")
	}
	dir := filepath.Join(os.Getenv("CAIRN_SAMPLES"), "ggtrail", "oracle-sample-12.2")
	tr := Trail{trail.Layout{Path: filepath.Join(dir, "tr")}}
	recs, _, err := read(tr, trail.Position{})
	decoded, readErr := os.ReadFile(filepath.Join(dir, "decoded.jsonl"))
	if err != nil || readErr != nil || len(recs) != 16+5 {
		t.Fatalf("%d records, errors %v and %v", len(recs), err, readErr)
	}
	for line := range bytes.Lines(decoded) {
		var want struct {
			RBA           int64
			Kind, Table   string
			Before, After map[string]string
		}
		if err := json.Unmarshal(line, &want); err != nil {
			t.Fatal(err)
		}
		if want.Kind != "" {
			continue
		}
		if recs[0].Op == trail.OpCommit {
			recs = recs[1:]
		}
		rec := recs[0]
		if recs = recs[1:]; rec.Pos.RBA != want.RBA || rec.Table.Name.String() != want.Table ||
			!maps.Equal(named(rec.Table, rec.Before), want.Before) || !maps.Equal(named(rec.Table, rec.After), want.After) {
			t.Errorf("got %+v, want %+v", rec, want)
		}
	}
	checkResume(t, tr)
}

// named returns a row by column, with dates as GoldenGate spells them.
func named(table *trail.Table, row trail.Row) map[string]string {
	values := map[string]string{}
	for i, v := range row {
		if table.Columns[i].Kind == trail.KindTimestamp {
			v.Text = strings.Replace(v.Text, " ", ":", 1)
		}
		if v.State == trail.Present {
			values[table.Columns[i].Name] = v.Text
		}
	}
	return values
}

func FuzzReader(f *testing.F) {
	f.Add(twoFiles[0], twoFiles[1], uint16(0))
	tr := write(f)
	f.Fuzz(func(t *testing.T, first, second string, rba uint16) {
		rewrite(t, tr, first, second)
		recs, _, err := read(tr, trail.Position{RBA: int64(rba)})
		if err == nil && len(recs) > 0 && recs[len(recs)-1].Op != trail.OpCommit {
			t.Fatal("the trail ended inside a transaction")
		}
	})
}
