package jsonin

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cairn-cdc/cairn/trail"
)

// Dumper writes records in cairn's format, so that they import back to the
// same changes and definitions. The zero value is ready to use.
type Dumper struct {
	// defined is what an import of the lines so far would take each name for.
	defined map[shapeKey[trail.Name]]*trail.Table
}

// Append adds a record's line to b, after its table's definition if that is new.
func (d *Dumper) Append(b []byte, rec *trail.Record) []byte {
	if table := rec.Table; table != nil {
		key := shapeKey[trail.Name]{trail.Name{Schema: table.Name.Schema, Table: table.Name.Table}, table.Procedure}
		if d.defined == nil {
			d.defined = map[shapeKey[trail.Name]]*trail.Table{}
		}
		if d.defined[key] != table {
			d.defined[key] = table
			b = endLine(appendDefinition(b, table), len(b), rec.Pos)
		}
	}
	return endLine(appendRecord(b, rec), len(b), rec.Pos)
}

// endLine closes the line that starts at b[start]. JSON cannot hold bytes that
// are not UTF-8, so a line that has some is marked, and has a character for each byte.
func endLine(b []byte, start int, at trail.Position) []byte {
	if !utf8.Valid(b[start:]) {
		raw := string(b[start:])
		b = b[:start]
		for i := range len(raw) {
			b = utf8.AppendRune(b, rune(raw[i]))
		}
		b = append(b, `,"bytes":true`...)
	}
	b = strconv.AppendInt(append(b, `,"seqno":`...), at.Seqno, 10)
	b = strconv.AppendInt(append(b, `,"rba":`...), at.RBA, 10)
	return append(b, "}\n"...)
}

func appendRecord(b []byte, rec *trail.Record) []byte {
	b = appendString(append(b, `{"op":`...), rec.Op.String())
	switch rec.Op {
	case trail.OpCommit:
		b = appendMember(appendMember(b, "csn", string(rec.Txn.CSN)), "xid", rec.Txn.XID)
		fallthrough
	case trail.OpHeartbeat:
		return append(rec.Txn.Time.UTC().AppendFormat(append(b, `,"time":"`...), time.RFC3339Nano), '"')
	case trail.OpCall:
		b = appendImage(appendMember(b, "name", spellName(rec.Table.Name)), "args", rec.Table, rec.After)
	default:
		b = appendMember(appendMember(b, "table", spellName(rec.Table.Name)), "partition", spellFullName(rec.Table.Partition))
		b = appendImage(appendImage(b, "before", rec.Table, rec.Before), "after", rec.Table, rec.After)
	}
	if len(rec.Tokens) > 0 {
		b = append(b, `,"tokens":{`...)
		for _, token := range rec.Tokens {
			b = appendString(appendKey(b, token.Name), token.Value)
		}
		b = append(b, '}')
	}
	return b
}

func spellFullName(n trail.Name) string {
	if n.Catalog == "" || n.Schema == "" {
		return spellName(n)
	}
	return spellName(trail.Name{Table: n.Catalog}) + "." + spellName(n)
}

func appendDefinition(b []byte, table *trail.Table) []byte {
	op := "table"
	if table.Procedure {
		op = "procedure"
	}
	b = appendMember(appendString(append(b, `{"op":`...), op), nameField(table.Procedure), spellName(table.Name))
	b = appendIfSet(appendMember(b, "catalog", table.Name.Catalog), "full_before", table.FullBefore)
	if table.Traits != 0 {
		b = strconv.AppendInt(append(b, `,"traits":`...), int64(table.Traits), 10)
	}
	b = append(b, `,"columns":[`...)
	for i, c := range table.Columns {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendMember(appendMember(appendMember(append(b, '{'), "name", c.Name), "kind", c.Kind.String()), "type", c.Type)
		b = appendIfSet(appendIfSet(b, "size", c.Size), "scale", c.Scale)
		b = appendIfSet(appendIfSet(b, "not_null", c.NotNull), "key", c.Key)
		b = append(appendValue(b, "backfill", c.Kind, c.Backfill), '}')
	}
	return append(b, ']')
}

func appendImage(b []byte, name string, table *trail.Table, row trail.Row) []byte {
	if row == nil {
		return b
	}
	b = append(appendKey(b, name), '{')
	for i, value := range row {
		b = appendValue(b, table.Columns[i].Name, table.Columns[i].Kind, value)
	}
	return append(b, '}')
}

// appendValue writes a string, except where every JSON tool reads the bare form back exactly.
func appendValue(b []byte, name string, kind trail.Kind, v trail.Value) []byte {
	if v.State == trail.Absent {
		return b
	}
	b = appendKey(b, name)
	switch {
	case v.State == trail.Null:
		return append(b, "null"...)
	case kind == trail.KindBool && (v.Text == "t" || v.Text == "f"):
		return strconv.AppendBool(b, v.Text == "t")
	case kind == trail.KindUnknown && (v.Text == "true" || v.Text == "false"),
		(kind == trail.KindUnknown || kind == trail.KindInt) && isSmallInteger(v.Text):
		return append(b, v.Text...)
	}
	return appendString(b, v.Text)
}

func isSmallInteger(text string) bool {
	const exactDigits = 15 // what a double holds
	digits := strings.TrimPrefix(text, "-")
	return text == "0" || digits != "" && len(digits) <= exactDigits && digits[0] != '0' && strings.Trim(digits, "0123456789") == ""
}

func appendKey(b []byte, name string) []byte {
	if b[len(b)-1] != '{' {
		b = append(b, ',')
	}
	return append(appendString(b, name), ':')
}

// appendMember adds a text that is not empty.
func appendMember(b []byte, name, text string) []byte {
	if text == "" {
		return b
	}
	return appendString(appendKey(b, name), text)
}

func appendIfSet[T int | bool](b []byte, name string, value T) []byte {
	if value == *new(T) {
		return b
	}
	return fmt.Append(appendKey(b, name), value)
}

// appendString escapes what JSON requires, and leaves bytes that are not UTF-8 for endLine.
func appendString(b []byte, s string) []byte {
	b = append(b, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			b = append(b, '\\', c)
		case c == '\n':
			b = append(b, `\n`...)
		case c < ' ' || c == 0x7f:
			b = fmt.Appendf(b, `\u%04x`, c)
		default:
			b = append(b, c)
		}
	}
	return append(b, '"')
}
