package discard

import (
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// entry is the text of one discard, being built.
type entry struct{ b []byte }

// appendEntry appends a discard's text, which starts with an empty line.
func appendEntry(b []byte, group string, d *apply.Discard) []byte {
	e := entry{b}
	e.add("\nCurrent time: ").time(d.Time).add(", group ").text(strings.ToUpper(group))
	if d.Role == apply.Replayable {
		e.add(", discard id ").number(d.ID)
	}
	e.add("\n")
	e.reason(d)
	if d.Record != nil {
		e.record(d)
	}
	if d.ID == 0 && !isDefinition(d) {
		e.add("Process Abending : ").time(d.Time).add("\n")
	}
	return e.b
}

// isDefinition reports whether an entry is DDLERROR's.
func isDefinition(d *apply.Discard) bool { return d.Record != nil && d.Record.Op == trail.OpDefine }

// reason says what went wrong, where, and what was done about it.
func (e *entry) reason(d *apply.Discard) {
	offends := d.Err != nil && (d.Role == apply.Diagnostic || !d.Whole)
	if offends {
		e.add("Error ").add(d.Err.Code.String()).add(": ").text(d.Err.Message).add("\n")
	}
	if rec := d.Record; rec != nil {
		if offends {
			e.add("Operation failed at ").position(rec.Pos)
		} else {
			e.add("Record at ").position(rec.Pos)
		}
		if txn := rec.Txn; txn != nil {
			e.add(", in the transaction beginning at ").position(txn.Start).add(", CSN ").text(string(txn.CSN))
			if txn.XID != "" {
				e.add(", XID ").text(txn.XID)
			}
		}
		e.add("\n")
	}
	switch {
	case isDefinition(d):
		e.add("Discarding definition on action DISCARD")
	case d.ID == 0:
		e.add("Aborting transaction\nDiscarded record from action ABEND")
	case d.Role == apply.Diagnostic:
		e.add("Aborting transaction\nDiscarded record from action ").add(d.Action())
	default:
		e.add("Discarding record on action ").add(d.Action())
	}
	if d.Err != nil {
		e.add(" on error ").number(int64(d.Err.Code.Number))
	}
	if d.Rule.Origin != "" {
		e.add(" (rule at ").text(d.Rule.Origin).add(")")
	}
	e.add("\n")
	if d.Partial {
		e.add("MAXTRANSOPS split this transaction: its earlier records were committed, and only the rest is set aside\n")
	}
}

// record shows the offending record as the target was to get it, if mapping
// got so far, and the records of a discarded transaction as the source gave them.
func (e *entry) record(d *apply.Discard) {
	rec := d.Record
	if rec.Table == nil {
		e.add("Commit record of the transaction\n")
		return
	}
	if d.Role == apply.Context {
		e.add("Not replicating ")
	} else {
		e.add("Problem replicating ")
	}
	e.text(rec.Table.Name.String())
	if d.Route != nil {
		e.add(" to ").text(d.Route.TargetName.String())
	}
	if d.Role == apply.Context {
		e.add(", as the record is filtered out")
	}
	e.add("\n")
	offends := d.Role == apply.Diagnostic || !d.Whole
	if offends && d.Err != nil && d.Err.Code.Number == errpolicy.RowMissing {
		e.add("Record not found\n")
	}
	if !offends || len(d.Changes) == 0 || d.Route == nil || d.Route.Target == nil {
		change := apply.Change{Op: rec.Op, Before: rec.Before, After: rec.After}
		e.change(change, "source", func(i int) string { return rec.Table.Columns[i].Name })
		return
	}
	for _, c := range d.Changes {
		e.change(c, "target", func(i int) string { return d.Route.Target.Columns[i].Name })
	}
}

func (e *entry) change(c apply.Change, format string, name func(column int) string) {
	e.add("Mapping problem with ").add(c.Op.String()).add(" record (").add(format).add(" format)...\n*\n")
	if len(c.Before) > 0 && len(c.After) > 0 {
		e.add("Before image:\n").image(c.Before, name).add("After image:\n")
	} else {
		e.image(c.Before, name)
	}
	e.image(c.After, name).add("*\n")
}

func (e *entry) image(row trail.Row, name func(column int) string) *entry {
	for i, v := range row {
		if v.State == trail.Absent {
			continue
		}
		if column := name(i); strings.ContainsFunc(column, isOddInName) {
			e.b = strconv.AppendQuote(e.b, column)
		} else {
			e.add(column)
		}
		e.add(" = ")
		switch {
		case v.State == trail.Null:
			e.add("NULL")
		case v.Text == "" || v.Text == "NULL" || v.Text[0] == '"' || v.Text != strings.TrimSpace(v.Text):
			e.b = strconv.AppendQuote(e.b, v.Text)
		default:
			e.text(v.Text)
		}
		e.add("\n")
	}
	return e
}

func isOddInName(r rune) bool {
	return r != '_' && r != '$' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

func isUnprintable(r rune) bool {
	return (r < ' ' || r > '~') && (r == utf8.RuneError || !unicode.IsPrint(r))
}

func (e *entry) add(words string) *entry {
	e.b = append(e.b, words...)
	return e
}

// text adds what a user or a database wrote: quoted and escaped, if it could break a line or steer a terminal.
func (e *entry) text(text string) *entry {
	if strings.ContainsFunc(text, isUnprintable) {
		return e.add(strconv.Quote(text))
	}
	return e.add(text)
}

func (e *entry) number(n int64) *entry {
	e.b = strconv.AppendInt(e.b, n, 10)
	return e
}

func (e *entry) position(p trail.Position) *entry {
	return e.add("seqno ").number(p.Seqno).add(" rba ").number(p.RBA)
}

func (e *entry) time(t time.Time) *entry {
	e.b = t.Local().AppendFormat(e.b, "2006-01-02 15:04:05.000000 -0700")
	return e
}
