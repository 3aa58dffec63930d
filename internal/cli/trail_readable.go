package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cairn-cdc/cairn/trail"
)

// readableDump writes records for people, one line each.
type readableDump struct {
	described map[*trail.Table]bool
}

func (d *readableDump) append(b []byte, rec *trail.Record) []byte {
	start := func(op string) { b = fmt.Appendf(b, "seqno %d rba %-9d %-9s", rec.Pos.Seqno, rec.Pos.RBA, op) }
	if rec.Table == nil {
		start(rec.Op.String())
		if rec.Op == trail.OpCommit {
			b = fmt.Appendf(b, " csn %s xid %s", dumpWord(string(rec.Txn.CSN)), dumpWord(rec.Txn.XID))
		}
		return fmt.Appendf(b, " at %s\n", rec.Txn.Time.Local().Format("2006-01-02 15:04:05.999999 -07:00"))
	}
	if d.described == nil {
		d.described = map[*trail.Table]bool{}
	}
	if !d.described[rec.Table] && len(rec.Table.Columns) > 0 {
		d.described[rec.Table] = true
		start("columns")
		b = appendDumpColumns(b, rec.Table)
	}
	start(rec.Op.String())
	b = append(append(b, ' '), dumpWord(rec.Table.Name.String())...)
	if rec.Table.Partition != (trail.Name{}) {
		b = append(append(b, " partition "...), dumpWord(rec.Table.Partition.String())...)
	}
	b = appendDumpRow(b, " before:", rec.Table, rec.Before)
	if rec.Op == trail.OpCall {
		b = appendDumpRow(b, " args:", rec.Table, rec.After)
	} else {
		b = appendDumpRow(b, " after:", rec.Table, rec.After)
	}
	for i, token := range rec.Tokens {
		if i == 0 {
			b = append(b, " tokens:"...)
		}
		b = fmt.Appendf(b, " %s=%s", dumpWord(token.Name), dumpWord(token.Value))
	}
	return append(b, '\n')
}

func appendDumpColumns(b []byte, table *trail.Table) []byte {
	columns := make([]string, len(table.Columns))
	for i, c := range table.Columns {
		columns[i] = dumpWord(c.Name)
		if c.Type != "" || c.Kind != trail.KindUnknown {
			columns[i] += " " + dumpWord(cmp.Or(c.Type, c.Kind.String()))
		}
		if c.Key {
			columns[i] += " key"
		}
	}
	return fmt.Appendf(b, " %s (%s)\n", dumpWord(table.Name.String()), strings.Join(columns, ", "))
}

func appendDumpRow(b []byte, label string, table *trail.Table, row trail.Row) []byte {
	if len(row) > 0 {
		b = append(b, label...)
	}
	for i, value := range row {
		switch value.State {
		case trail.Null:
			b = fmt.Appendf(b, " %s=NULL", dumpWord(table.Columns[i].Name))
		case trail.Present:
			b = fmt.Appendf(b, " %s=%s", dumpWord(table.Columns[i].Name), dumpWord(value.Text))
		}
	}
	return b
}

// dumpWord quotes a text that could be taken for anything else, or could upset a terminal.
func dumpWord(text string) string {
	odd := func(r rune) bool {
		if r < utf8.RuneSelf {
			return r <= ' ' || r == '"' || r == '=' || r > '~'
		}
		return r == utf8.RuneError || !unicode.IsPrint(r)
	}
	if text == "" || text == "NULL" || strings.ContainsFunc(text, odd) {
		return strconv.Quote(text)
	}
	return text
}
