package apply

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// ledgerFormat is the version of the four tables' layout, stored with each checkpoint and discard.
const ledgerFormat = 1

// Every table starts with the group's name; those with many rows a group go on with an ID.
const (
	ledgerGroup = iota
	ledgerID
)

// The sizes of text columns, in characters. Each fits Oracle's VARCHAR2 at four bytes a character.
const (
	ledgerWordSize = 128
	ledgerLineSize = 1000
)

// ledgerLayout is one of cairn's tables.
type ledgerLayout struct {
	name    string
	columns []trail.Column
}

var ledgerLayouts = [...]ledgerLayout{
	{"cairn_checkpoint", checkpointColumns[:]},
	{"cairn_state", stateColumns[:]},
	{"cairn_trace", traceColumns[:]},
	{"cairn_discards", discardColumns[:]},
}

// IsOwnTable reports whether a table, in whatever schema, has the name of one of cairn's own.
func IsOwnTable(name trail.Name) bool {
	for _, layout := range ledgerLayouts {
		if strings.EqualFold(layout.name, name.Table) {
			return true
		}
	}
	return false
}

var (
	ledgerGroupColumn = trail.Column{Name: "group_name", Kind: trail.KindText, Size: ledgerWordSize, NotNull: true, Key: true}
	ledgerIDColumn    = trail.Column{Name: "id", Kind: trail.KindInt, Size: 8, NotNull: true, Key: true}
)

func ledgerNumberColumn(name string) trail.Column {
	return trail.Column{Name: name, Kind: trail.KindInt, Size: 8}
}

func ledgerTimeColumn(name string) trail.Column {
	return trail.Column{Name: name, Kind: trail.KindTimestampTZ}
}

func ledgerTextColumn(name string, size int) trail.Column {
	return trail.Column{Name: name, Kind: trail.KindText, Size: size}
}

func ledgerLongColumn(name string) trail.Column { return ledgerTextColumn(name, 0) }

// open describes the table, after creating it if need be.
func (t ledgerLayout) open(ctx context.Context, conn Conn, o LedgerOptions) (*Table, error) {
	name := trail.Name{Schema: o.Schema, Table: t.name}
	table, err := conn.Describe(ctx, name)
	if !o.Existing && ledgerIs(err, errpolicy.TableMissing) {
		// Define can fail because another process has just made the table, so Describe has the last word.
		errDefine := conn.Define(ctx, Definition{Action: CreateTable, Table: name, Columns: t.columns})
		if table, err = conn.Describe(ctx, name); err != nil && errDefine != nil {
			return nil, errDefine
		}
	}
	if err != nil {
		return nil, err
	}
	for i, c := range t.columns {
		if i >= len(table.Columns) || !strings.EqualFold(table.Columns[i].Name, c.Name) {
			return nil, Setupf("its column %d is not %s, so a newer cairn or another program made it; "+
				"upgrade cairn, or name another schema with CHECKPOINTTABLE", i+1, c.Name)
		}
	}
	return table, nil
}

// ledgerSpan returns the numbers from first up to, but not including, end.
func ledgerSpan(first, end int) []int {
	span := make([]int, end-first)
	for i := range span {
		span[i] = first + i
	}
	return span
}

func ledgerNumber(n int64) trail.Value { return trail.Text(strconv.FormatInt(n, 10)) }

// ledgerFlag stores a truth value as 0 or 1, which every target has a type for.
func ledgerFlag(set bool) trail.Value {
	if set {
		return trail.Text("1")
	}
	return trail.Text("0")
}

// ledgerText stores any text in a form that no target refuses. Empty is NULL, as Oracle would make it.
func ledgerText(text string) trail.Value {
	if text == "" {
		return trail.NullValue()
	}
	return trail.Text(strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD"))
}

// ledgerLine is ledgerText for words that only people read, cut to fit ledgerLineSize.
func ledgerLine(text string) trail.Value {
	v := ledgerText(text)
	if len(v.Text) > ledgerLineSize && utf8.RuneCountInString(v.Text) > ledgerLineSize {
		v.Text = fmt.Sprintf("%.*s...", ledgerLineSize-3, v.Text)
	}
	return v
}

func ledgerTime(t time.Time) trail.Value {
	if t = t.UTC(); t.IsZero() || t.Year() < 1 || t.Year() > 9999 {
		return trail.NullValue()
	}
	return trail.Text(t.Format("2006-01-02 15:04:05.999999-07"))
}

// ledgerParser reads a row of one of cairn's tables, NULL as zero, and keeps the first error.
type ledgerParser struct {
	table *Table
	row   trail.Row
	err   error
}

func (p *ledgerParser) text(column int) string { return p.row.At(column).Text }

func (p *ledgerParser) flag(column int) bool { return p.number(column) != 0 }

func (p *ledgerParser) number(column int) int64 {
	if p.text(column) == "" {
		return 0
	}
	n, err := strconv.ParseInt(p.text(column), 10, 64)
	p.check(column, err)
	return n
}

func (p *ledgerParser) position(seqno, rba int) trail.Position {
	return trail.Position{Seqno: p.number(seqno), RBA: p.number(rba)}
}

func (p *ledgerParser) time(column int) time.Time {
	if p.text(column) == "" {
		return time.Time{}
	}
	t, err := time.Parse("2006-01-02 15:04:05.999999999-07", p.text(column))
	p.check(column, err)
	return t.UTC()
}

// format refuses a row that a newer cairn wrote.
func (p *ledgerParser) format(column int) {
	if version := p.number(column); version > ledgerFormat && p.err == nil {
		p.err = Setupf("%s has a row in format %d, and this cairn reads up to format %d; upgrade cairn",
			p.table.Name, version, ledgerFormat)
	}
}

func (p *ledgerParser) check(column int, err error) {
	if err != nil && p.err == nil {
		p.err = Setupf("column %s of %s is not as cairn wrote it: %v", p.table.Columns[column].Name, p.table.Name, err)
	}
}
