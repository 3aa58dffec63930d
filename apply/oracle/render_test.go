//go:build cgo

package oracle

import (
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/trail"
)

func TestRender(t *testing.T) {
	table := &apply.Table{Name: trail.Name{Schema: "APP", Table: "T"}}
	for i, d := range []declared{anyNumber, date, {name: "RAW", size: 4}, {name: "VARCHAR2", size: 9}} {
		table.Columns = append(table.Columns, d.column())
		table.Columns[i].Name = string(rune('A' + i))
	}
	row := trail.Row{trail.Text("1.50"), trail.Text("2027-01-02"), trail.Text(`\x00ff`), trail.Text("it's")}
	got := spelling.Render(apply.Statement{
		Verb: apply.Update, Table: table, Set: []int{1, 2, 3}, Match: []int{0}, Unique: true,
		Rows: []apply.Write{{Old: row, New: row}},
	})
	const want = `UPDATE "APP"."T" SET "B" = TO_DATE('2027-01-02 00:00:00', 'SYYYY-MM-DD HH24:MI:SS'), ` +
		`"C" = HEXTORAW('00ff'), "D" = 'it''s' WHERE "A" = 1.5;`
	if len(got) != 1 || got[0] != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}
