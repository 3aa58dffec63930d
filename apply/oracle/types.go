//go:build cgo

package oracle

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/trail"
)

// A column's Base is its type without sizes, and with the national types folded in.
const (
	baseVarchar     = "VARCHAR2"
	baseChar        = "CHAR"
	baseNumber      = "NUMBER"
	baseFloat       = "FLOAT" // a NUMBER with a precision in bits
	baseBinaryFloat = "BINARY_FLOAT"
	baseDouble      = "BINARY_DOUBLE"
	baseBoolean     = "BOOLEAN"
	baseCondition   = "PL/SQL BOOLEAN"
	baseDate        = "DATE"
	baseTimestamp   = "TIMESTAMP"
	baseZoned       = "TIMESTAMP WITH TIME ZONE"
	baseDays        = "INTERVAL DAY TO SECOND"
	baseMonths      = "INTERVAL YEAR TO MONTH"
	baseRaw         = "RAW"
	baseBlob        = "BLOB"
	baseClob        = "CLOB"
	baseJSON        = "JSON"
	baseXML         = "XMLTYPE"
)

// family is what goes with a base. In its SQL, %s stands for a placeholder or a column.
type family struct {
	kind trail.Kind
	// in turns a bound value into the type, and out the column into something that godror can fetch.
	in, out string
	// exact and comparable are as in apply.Column.
	exact, comparable bool
	lob               bool
}

var families = map[string]family{
	baseVarchar:     {kind: trail.KindText, exact: true, comparable: true},
	baseChar:        {kind: trail.KindChar, exact: true, comparable: true},
	baseNumber:      {kind: trail.KindDecimal, exact: true, comparable: true},
	baseFloat:       {kind: trail.KindDecimal, exact: true, comparable: true},
	baseBinaryFloat: {kind: trail.KindFloat, exact: true, comparable: true},
	baseDouble:      {kind: trail.KindFloat, exact: true, comparable: true},
	baseBoolean:     {kind: trail.KindBool, exact: true, comparable: true, in: "TO_BOOLEAN(%s)"},
	baseCondition:   {kind: trail.KindBool, in: "(%s = 1)"},
	baseDate:        {kind: trail.KindTimestamp, exact: true, comparable: true, in: "TO_DATE(%s, 'SYYYY-MM-DD HH24:MI:SS')"},
	baseTimestamp: {
		kind: trail.KindTimestamp, exact: true, comparable: true, in: "TO_TIMESTAMP(%s, 'SYYYY-MM-DD HH24:MI:SS.FF9')",
	},
	baseZoned: {
		kind: trail.KindTimestampTZ, exact: true, comparable: true, in: "TO_TIMESTAMP_TZ(%s, 'SYYYY-MM-DD HH24:MI:SS.FF9 TZH:TZM')",
	},
	// godror would fetch a time.Duration, which overflows at 292 years.
	baseDays:   {kind: trail.KindOther, comparable: true, in: "TO_DSINTERVAL(%s)", out: "TO_CHAR(%s)"},
	baseMonths: {kind: trail.KindOther, comparable: true, in: "TO_YMINTERVAL(%s)", out: "TO_CHAR(%s)"},
	baseRaw:    {kind: trail.KindBytes, exact: true, comparable: true},
	baseBlob:   {kind: trail.KindBytes, lob: true},
	baseClob:   {kind: trail.KindText, lob: true},
	baseJSON:   {kind: trail.KindOther, lob: true, out: "JSON_SERIALIZE(%s RETURNING CLOB)"},
	baseXML:    {kind: trail.KindOther, lob: true, in: "XMLPARSE(DOCUMENT %s)", out: "XMLSERIALIZE(DOCUMENT %s AS CLOB)"},
	"LONG":     {kind: trail.KindText},
	"LONG RAW": {kind: trail.KindBytes},
	"ROWID":    {kind: trail.KindOther, comparable: true},
}

var synonyms = map[string]string{
	"NVARCHAR2": baseVarchar, "NCHAR": baseChar, "NCLOB": baseClob, "UROWID": "ROWID",
	"TIMESTAMP WITH LOCAL TIME ZONE": baseZoned, "BINARY_INTEGER": baseNumber, "PLS_INTEGER": baseNumber,
}

// declared is a type as the dictionary gives it.
type declared struct {
	name string
	// size is in characters or bytes, as inBytes says, or in digits, or for FLOAT in bits.
	size     int
	inBytes  bool
	scale    int
	hasScale bool
}

var typeSizes = regexp.MustCompile(`\(\d+\)`)

// maxDigits is the precision of a NUMBER that has only a scale, such as INTEGER.
const maxDigits = 38

// column returns a column as far as its type describes it.
func (d declared) column() apply.Column {
	c := apply.Column{Type: d.name, Base: typeSizes.ReplaceAllString(d.name, ""), Kind: trail.KindOther, Scale: d.scale}
	if base, ok := synonyms[c.Base]; ok {
		c.Base = base
	}
	f, known := families[c.Base]
	if known {
		c.Kind = f.kind
	}
	c.Exact, c.Incomparable = f.exact, !f.comparable
	c.EmptyIsNull = c.Base != baseClob && c.Base != baseBlob
	switch {
	case c.Base == baseBinaryFloat:
		c.Size = 4
	case c.Base == baseDouble:
		c.Size = 8
	case c.Base == baseNumber && d.hasScale:
		if c.Size = d.size; d.size == 0 {
			c.Size = maxDigits
		}
		c.Type = fmt.Sprintf("NUMBER(%d,%d)", c.Size, c.Scale)
	case d.size == 0:
	case c.Base == baseFloat:
		c.Type = fmt.Sprintf("FLOAT(%d)", d.size)
	case c.Base == baseRaw, c.Kind == trail.KindText && d.name[0] == 'N' && !f.lob, d.name == "NCHAR":
		c.Type, c.Size = fmt.Sprintf("%s(%d)", d.name, d.size), d.size
	case c.Base == baseVarchar || c.Base == baseChar:
		unit := "CHAR"
		if d.inBytes {
			unit = "BYTE"
		}
		c.Type, c.Size = fmt.Sprintf("%s(%d %s)", d.name, d.size, unit), d.size
	}
	return c
}

// floatDigits returns the decimal digits that a FLOAT keeps.
func floatDigits(c *apply.Column) int {
	var bits int
	if _, err := fmt.Sscanf(c.Type, "FLOAT(%d)", &bits); err != nil {
		return maxDigits
	}
	return int(math.Ceil(float64(bits) * math.Log10(2)))
}

func sizedInBytes(c *apply.Column) bool { return strings.HasSuffix(c.Type, " BYTE)") }

func national(c *apply.Column) bool { return strings.HasPrefix(c.Type, "N") }

// dialect spells Oracle's SQL.
type dialect struct{}

// Quote doubles a quotation mark, which no name can hold, so that Oracle rejects the name.
func (dialect) Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (dialect) Value(c *apply.Column, next func() int) string {
	return wrap(families[c.Base].in, fmt.Sprintf(":%d", next()))
}

func (d dialect) Equal(c *apply.Column, next func() int) string {
	return d.Quote(c.Name) + " = " + d.Value(c, next)
}

// Same is asked only about NULL, which it tests in the one way that leaves
// indexes usable: rows are first sorted by which of their values are NULL.
func (d dialect) Same(c *apply.Column, _ func() int) string { return d.Quote(c.Name) + " IS NULL" }

func wrap(format, inner string) string {
	if format == "" {
		return inner
	}
	return fmt.Sprintf(format, inner)
}
