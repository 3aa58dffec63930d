package apply

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/cairn-cdc/cairn/trail"
)

func FuzzStoredRecord(f *testing.F) {
	for _, value := range []string{"", "null", "a\x00\"\\\n", "\xff\xfe", "\uFFFD\u2028", `{"hex":"00"}`} {
		f.Add("a \"name\"", value)
	}
	f.Fuzz(func(t *testing.T, name, value string) {
		table := &trail.Table{Columns: []trail.Column{{Name: "absent"}, {Name: "null"}, {Name: "_" + strings.ToValidUTF8(name, "")}}}
		want := trail.Row{{}, trail.NullValue(), trail.Text(value)}
		text := appendStoredChange(nil, Change{Op: trail.OpUpdate, After: want}, func(i int) string { return table.Columns[i].Name })
		if !utf8.Valid(text) || slices.Contains(text, 0) {
			t.Fatalf("a target could refuse %q", text)
		}
		got, err := (&StoredDiscard{Record: string(text)}).parseRecord(table)
		if err != nil || got.Op != trail.OpUpdate || got.Before != nil || !slices.Equal(got.After, want) {
			t.Fatalf("%s gave %+v, %v", text, got, err)
		}
	})
}
