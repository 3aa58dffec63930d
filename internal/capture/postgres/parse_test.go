package postgres

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/cairn-cdc/cairn/trail"
)

func FuzzCopyRow(f *testing.F) {
	f.Add("plain", "")
	f.Add(`\N`, "tab\tline\n\r\b\f\v\\")
	escape := strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`, "\b", `\b`, "\f", `\f`, "\v", `\v`).Replace
	f.Fuzz(func(t *testing.T, a, b string) {
		want, rows := trail.Row{trail.Text(a), trail.NullValue(), trail.Text(b)}, 0
		parser := newCopyParser(len(want), func(row trail.Row) error {
			if rows++; rows == 1 && !slices.Equal(row, want) {
				t.Errorf("got %+v, want %+v", row, want)
			}
			return nil
		})
		if _, err := parser.Write([]byte(escape(a) + "\t\\N\t" + escape(b) + "\n")); err != nil || rows != 1 {
			t.Errorf("%d rows, error %v", rows, err)
		}
		if _, err := parser.Write([]byte(a + "\n")); (err == nil) != (strings.Count(a, "\t") == 2) {
			t.Errorf("%q as a row gives %v", a, err)
		}
	})
}

// newTuple returns the images of an insert of a text, a NULL and an unchanged value.
func newTuple(text string) []byte {
	data := binary.BigEndian.AppendUint32([]byte{'N', 0, 3, 't'}, uint32(len(text)))
	return append(append(data, text...), 'n', 'u')
}

func FuzzTuple(f *testing.F) {
	f.Add("")
	f.Add(string(newTuple("abc")))
	f.Fuzz(func(t *testing.T, text string) {
		var s stream
		places, data := []int{2, 0, 1}, newTuple(text)
		want := trail.Row{trail.NullValue(), {}, trail.Text(text)}
		if err := s.readImages(data, places); err != nil || !slices.Equal(s.rec.After, want) {
			t.Errorf("got %+v, %v", s.rec.After, err)
		}
		if s.readImages(data[:len(data)-1], places) == nil {
			t.Error("a cut tuple was read")
		}
		_ = s.readImages([]byte(text), places) // must not panic
	})
}

func TestAChangeAllocatesNothing(t *testing.T) {
	w, err := trail.OpenWriter(t.TempDir()+"/aa", trail.WriterOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	def := &trail.Table{Name: trail.Name{Table: "t"}, Columns: make([]trail.Column, 3)}
	s := &session{out: &sink{w: w, txn: trail.Txn{CSN: "1"}}}
	s.relations = map[uint32]*relation{1: {bound: true, table: &captured{}, def: def, places: []int{0, 1, 2}, tally: &tally{}}}
	msg := append([]byte{'I', 0, 0, 0, 1}, newTuple("a value")...)
	if n := testing.AllocsPerRun(10000, func() { err = s.decode(t.Context(), msg) }); n > 0 || err != nil {
		t.Errorf("%v allocations a change, error %v", n, err)
	}
}
