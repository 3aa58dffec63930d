package ogg

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cairn-cdc/cairn/trail"
)

// The kinds of metadata record.
const (
	metaDatabase = 1
	metaTable    = 2
)

// GoldenGate's column types and sub-types, and Oracle's own types.
const (
	typeFixed    = 0
	typeVarying  = 64
	typeInt32    = 132
	typeInt64    = 134
	typeDateTime = 192

	subText         = 0
	subNumberAsText = 2
	subBinaryNumber = 3

	oracleVarchar2  = 1
	oracleNumber    = 2
	oracleDate      = 12
	oracleChar      = 96
	oracleTimestamp = 180

	defaultCharset = 0xffffffff
	nullIndicator  = 0xffff
	maxDigits      = 19 // of a 64-bit integer
)

// table is a definition, with a decoder for each column.
type table struct {
	trail.Table
	decoders []decoder
}

// decoder spells a value as its column's Kind requires, or says that it cannot.
type decoder func(raw string) (text string, ok bool)

func parseTable(name, data string) (*table, error) {
	if version := bigEndian(find(data, 0x30, 1)); version != 1 {
		return nil, unknownf("a table definition of version %d", version)
	}
	parts := strings.Split(name, ".")
	if len(parts) < 2 || len(parts) > 3 || strings.Contains(name, `"`) || !isASCII(name) {
		return nil, unknownf("the table name %.200q", name)
	}
	parts = append(make([]string, 3-len(parts)), parts...)
	t := &table{Name: trail.Name{Catalog: parts[0], Schema: parts[1], Table: parts[2]}}
	list := fields{rest: find(data, 0x30, 3)}
	for n := list.number(2); n > 0; n-- {
		entry := fields{rest: list.sized()}
		f := fields{rest: entry.sized()}
		column, decode := parseColumn(&f)
		if entry.sized(); !entry.done() || !f.done() || !isASCII(column.Name) {
			return nil, unknownf("the definition of column %d of %.200q", len(t.Columns)+1, name)
		}
		t.Columns, t.decoders = append(t.Columns, column), append(t.decoders, decode)
	}
	if !list.done() {
		return nil, unknownf("the definition of %.200q", name)
	}
	return t, nil
}

// parseColumn gives a column of an unknown type a decoder that refuses every value.
func parseColumn(f *fields) (trail.Column, decoder) {
	c := trail.Column{Name: f.sized()}
	kind, length := f.number(2), f.number(4)
	f.take(20) // other lengths, and the offset in a flat row
	charset, native, sub := f.number(4), f.number(2), f.number(2)
	f.take(4) // the date parts
	scale := f.number(2)
	c.Key = f.number(4)&1 != 0

	text := sub == subText && charset == defaultCharset && (native == oracleVarchar2 || native == oracleChar)
	decode := decoder(func(string) (string, bool) { return "", false })
	switch {
	case text && (kind == typeFixed || kind == typeVarying):
		c.Kind, c.Type, c.Size, decode = trail.KindText, fmt.Sprintf("VARCHAR2(%d)", length), length, decodeText
		if native == oracleChar {
			c.Kind, c.Type = trail.KindChar, fmt.Sprintf("CHAR(%d)", length)
		}
	case kind == typeVarying && sub == subNumberAsText && native == oracleNumber:
		c.Kind, c.Type, decode = trail.KindDecimal, "NUMBER", decodeNumber
	case (kind == typeInt64 || kind == typeInt32) && sub == subBinaryNumber && scale <= maxDigits:
		c.Kind, c.Type, c.Size, decode = trail.KindInt, "NUMBER", 8, decodeScaled(kind, scale)
		if scale > 0 {
			c.Kind, c.Size, c.Scale = trail.KindDecimal, maxDigits, scale
		}
	case kind == typeDateTime && native == oracleDate:
		c.Kind, c.Type, decode = trail.KindTimestamp, "DATE", decodeDateTime
	case kind == typeDateTime && native == oracleTimestamp:
		c.Kind, c.Type, decode = trail.KindTimestamp, "TIMESTAMP", decodeDateTime
	default:
		c.Kind, c.Type = trail.KindOther, fmt.Sprintf("GoldenGate type %d/%d, Oracle type %d", kind, sub, native)
	}
	if kind != typeVarying {
		return c, decode
	}
	return c, func(raw string) (string, bool) {
		f := fields{rest: raw}
		text, ok := decode(f.sized())
		return text, ok && f.done()
	}
}

// row decodes a list of columns. One that is not listed is absent, never NULL.
func (t *table) row(image string) (trail.Row, error) {
	if image == "" {
		return nil, nil
	}
	row := make(trail.Row, len(t.Columns))
	for list := (fields{rest: image}); list.rest != ""; {
		i := list.number(2)
		f := fields{rest: list.sized()}
		indicator := f.number(2)
		if list.bad || f.bad || i >= len(row) || row[i].State != trail.Absent {
			return nil, unknownf("a row of %.200q whose columns do not add up, as when it is encrypted", t.Name)
		}
		// No real NULL has been seen, so the indicator is believed only where no value follows it.
		if indicator == nullIndicator && strings.Trim(f.rest, "\x00") == "" {
			row[i] = trail.NullValue()
			continue
		}
		text, ok := t.decoders[i](f.rest)
		if c := &t.Columns[i]; !ok && (c.Kind == trail.KindText || c.Kind == trail.KindChar) && !isASCII(text) {
			return nil, unknownf("text that is not ASCII, in column %q of %.200q", c.Name, t.Name)
		} else if !ok || indicator != 0 {
			return nil, unknownf("the value in column %q (%s) of %.200q", c.Name, c.Type, t.Name)
		}
		row[i] = trail.Text(text)
	}
	return row, nil
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// decodeText takes only ASCII, since the numbers that name character sets are not known.
func decodeText(raw string) (string, bool) { return raw, isASCII(raw) }

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// decodeNumber gives Oracle's ".5" its leading zero.
func decodeNumber(raw string) (string, bool) {
	digits := strings.TrimPrefix(raw, "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	ok := isDigits(whole) && isDigits(fraction) && len(whole)+len(fraction) > 0
	if whole == "" {
		return raw[:len(raw)-len(digits)] + "0" + digits, ok
	}
	return raw, ok
}

func decodeScaled(kind, scale int) decoder {
	size := 8
	if kind == typeInt32 {
		size = 4
	}
	return func(raw string) (string, bool) {
		unused := 64 - 8*size
		text := strconv.FormatInt(int64(bigEndian(raw))<<unused>>unused, 10)
		if scale > 0 {
			digits := strings.TrimPrefix(text, "-")
			sign, point := text[:len(text)-len(digits)], max(0, len(digits)-scale)
			text = sign + cmp.Or(digits[:point], "0") + "." + strings.Repeat("0", scale-len(digits[point:])) + digits[point:]
		}
		return text, len(raw) == size
	}
}

// decodeDateTime reads 1994-09-30, with or without :15:33:00 and a fraction.
func decodeDateTime(raw string) (string, bool) {
	layout := "2006-01-02:15:04:05"
	if len(raw) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	t, err := time.Parse(layout, raw)
	return t.Format("2006-01-02 15:04:05.999999999"), err == nil
}
