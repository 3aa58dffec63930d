package mapping

import (
	"encoding/hex"
	"math/big"
	"strconv"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/mapping/value"
	"github.com/cairn-cdc/cairn/trail"
)

// imported makes up for a source's trail.Traits, which only the target's columns can settle.
type imported struct {
	// doubtful are the copies that may hold a value that is still encoded.
	doubtful []copied
	// omitted are the target columns that are NULL where the source leaves them out.
	omitted []int
	keyless bool
	width   int
}

func (b *binder) newImported(copies []copied) imported {
	m := imported{keyless: len(b.route.Key) == 0, width: len(b.target.Columns)}
	for _, c := range copies {
		from := &b.source.Columns[c.from]
		untyped := from.Type == "" && (from.Kind == trail.KindUnknown || from.Kind == trail.KindText)
		if b.source.Traits&trail.Encoded != 0 && untyped && (!isText(c.fit.column.Kind) || datedByName(c.fit.column)) {
			m.doubtful = append(m.doubtful, c)
		}
	}
	for to, f := range b.feeds {
		column := &b.target.Columns[to]
		unseen := !f.supplied() && b.mayHaveMore() && column.Default <= apply.SomeDefault && !column.NotNull
		if b.source.Traits&trail.OmitsNulls != 0 && (f.copied() || unseen) {
			m.omitted = append(m.omitted, to)
		}
	}
	return m
}

// refuse returns an error for a value that would have to be guessed at.
func (m *imported) refuse(rec *trail.Record) *apply.Error {
	for _, c := range m.doubtful {
		for _, v := range [...]trail.Value{rec.After.At(c.from), rec.Before.At(c.from)} {
			if v.State != trail.Present {
				continue
			}
			if choices := decodings(v.Text, c.fit.column); choices != "" {
				return recordError(errpolicy.InvalidValue, "column %s has %.40q, and the stream does not say how that is encoded; "+
					"have it send schemas, or import it again into a new trail with --column-type '%s=TYPE' (in FORMATOPTIONS, column-type), "+
					"where TYPE is %s", c.fit.column.Name, v.Text, rec.Table.Columns[c.from].Name, choices)
			}
		}
	}
	return nil
}

// decodings lists what a value for a column could be, or nothing if it can only be itself.
func decodings(text string, to *apply.Column) string {
	count := text != "" && isDigits(strings.TrimPrefix(text, "-"))
	switch {
	case to.Kind == trail.KindBytes && text != "" && !strings.HasPrefix(text, `\x`):
		return "base64, hex or text"
	case count && (value.IsDated(to.Kind) || datedByName(to)):
		return "days, timestamp-ms, timestamp-us or timestamp-ns"
	case count && to.Kind == trail.KindTime:
		return "time-ms, time-us or time-ns"
	case count && strings.HasPrefix(strings.ToLower(to.Base), "interval"):
		return "interval-us, interval-ns or months"
	case !count && value.IsNumeric(to.Kind) && len(text)%4 == 0 && text != "true":
		if _, err := strconv.ParseFloat(text, 64); err != nil && !strings.Contains(text, ".") {
			return "decimal(SCALE)"
		}
	}
	return ""
}

// restoreNulls puts NULL where an insert, or an old image that must find a row by all it has, leaves it out.
func (m *imported) restoreNulls(c *apply.Change, op trail.Op) {
	if len(m.omitted) == 0 || op != trail.OpInsert && (!m.keyless || c.Before == nil) {
		return
	}
	nulls := make(trail.Row, m.width)
	for _, to := range m.omitted {
		if op != trail.OpUpdate || c.After.At(to).State != trail.Absent {
			nulls[to] = trail.NullValue()
		}
	}
	if op == trail.OpInsert {
		c.After = merged(c.After, nulls)
	} else {
		c.Before = merged(c.Before, nulls)
	}
}

// fromBits spells a string of bits as a number, or as that number's bytes.
func fromBits(text string, to trail.Kind) string {
	n, ok := new(big.Int).SetString(text, 2)
	switch {
	case !ok:
		return text
	case to == trail.KindBytes:
		return `\x` + hex.EncodeToString(n.FillBytes(make([]byte, (len(text)+7)/8)))
	}
	return n.String()
}

// datedByName reports whether a column is declared as a date and takes any text, as in SQLite.
func datedByName(c *apply.Column) bool {
	name, _, _ := strings.Cut(c.Type, "(")
	return !value.IsDated(c.Kind) &&
		(strings.EqualFold(name, "date") || strings.EqualFold(name, "datetime") || strings.EqualFold(name, "timestamp"))
}

// isGoldenGateTime reports whether a text has a colon between its date and its time.
func isGoldenGateTime(text string) bool {
	return len(text) >= len("2027-01-02:10:00:00") && text[4] == '-' && text[7] == '-' && text[10] == ':'
}
