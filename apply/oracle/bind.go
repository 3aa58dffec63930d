//go:build cgo

package oracle

import (
	"database/sql"
	"database/sql/driver"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/godror/godror"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/number"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

const (
	// Up to these sizes a value reaches a LOB without the round trips of a temporary one.
	shortClob, shortBlob = 4000, 2000
	// From streamedLob bytes up, godror writes a LOB in pieces, at offsets that
	// it counts in bytes and Oracle, for a CLOB, in characters.
	streamedLob = 512 << 10
)

// needsLob reports whether an encoded value must be bound as a godror.Lob.
func needsLob(c *apply.Column, v trail.Value) bool {
	if !families[c.Base].lob || v.State != trail.Present || needsLong(c, v) {
		return false
	}
	return v.Text == "" || len(v.Text) > shortClob || c.Base == baseBlob && len(v.Text) > shortBlob
}

// needsLong reports whether a Lob would garble an encoded value. It goes as a
// string instead, in a statement of its own, and godror binds that as a LONG.
func needsLong(c *apply.Column, v trail.Value) bool {
	return len(v.Text) >= streamedLob && c.Kind != trail.KindBytes && utf8.RuneCountInString(v.Text) != len(v.Text)
}

func convert[T any](values []trail.Value, one func(trail.Value) T) []T {
	out := make([]T, len(values))
	for i, v := range values {
		out[i] = one(v)
	}
	return out
}

// binding makes the arguments for a column's encoded values.
type binding struct {
	one func(trail.Value) driver.Value
	// all returns a slice with an element for each row. A scalar among slices would fill only the first row.
	all func([]trail.Value) driver.Value
}

func bindAs[T any](one func(trail.Value) T) binding {
	return binding{
		one: func(v trail.Value) driver.Value { return one(v) },
		all: func(values []trail.Value) driver.Value { return convert(values, one) },
	}
}

func lobBinding(isClob bool) binding {
	return bindAs(func(v trail.Value) godror.Lob {
		if v.State != trail.Present {
			return godror.Lob{IsClob: isClob} // the first element gives the array its type, even if it is NULL
		}
		return godror.Lob{Reader: strings.NewReader(v.Text), IsClob: isClob}
	})
}

var (
	asString = bindAs(func(v trail.Value) string { return v.Text })
	asNumber = bindAs(func(v trail.Value) godror.Number { return godror.Number(v.Text) })
	// A nil []byte would be taken for an array of no rows.
	asBytes = bindAs(func(v trail.Value) []byte { return append([]byte{}, v.Text...) })
	asFloat = bindAs(func(v trail.Value) sql.NullFloat64 {
		f, err := strconv.ParseFloat(v.Text, 64)
		return sql.NullFloat64{Float64: f, Valid: err == nil}
	})
	asClob, asBlob = lobBinding(true), lobBinding(false)
)

func bindingFor(c *apply.Column, values ...trail.Value) binding {
	large := slices.ContainsFunc(values, func(v trail.Value) bool { return needsLob(c, v) })
	switch {
	case large && c.Kind == trail.KindBytes:
		return asBlob
	case large:
		return asClob
	case c.Kind == trail.KindBytes:
		return asBytes
	case c.Kind == trail.KindDecimal || c.Kind == trail.KindBool:
		return asNumber
	case c.Kind == trail.KindFloat:
		return asFloat
	}
	return asString
}

// scalar returns the argument for one encoded value.
func scalar(c *apply.Column, v trail.Value) driver.Value { return bindingFor(c, v).one(v) }

// fields is a row as godror fetches it.
type fields []driver.Value

// text is for the dictionary's columns. NULL is "".
func (r fields) text(i int) string {
	v, _, _ := spell(r[i], trail.KindUnknown)
	return v.Text
}

func (r fields) number(i int) int { return atoi(r.text(i)) }

// spell returns a fetched value and its kind. Only a time needs its column's kind.
func spell(field driver.Value, kind trail.Kind) (trail.Value, trail.Kind, error) {
	switch v := field.(type) {
	case nil:
		return trail.NullValue(), trail.KindUnknown, nil
	case string:
		if v == "" { // godror's NULL
			return trail.NullValue(), trail.KindText, nil
		}
		return trail.Text(v), trail.KindText, nil
	case godror.Number:
		return trail.Text(string(v)), trail.KindDecimal, nil
	case int64:
		return trail.Text(strconv.FormatInt(v, 10)), trail.KindInt, nil
	case float32:
		short, _ := strconv.ParseFloat(strconv.FormatFloat(float64(v), 'g', -1, 32), 64)
		return trail.Text(number.FormatFloat(short)), trail.KindFloat, nil
	case float64:
		return trail.Text(number.FormatFloat(v)), trail.KindFloat, nil
	case bool:
		return trail.Text(strconv.FormatBool(v)[:1]), trail.KindBool, nil
	case []byte:
		return trail.Text(`\x` + hex.EncodeToString(v)), trail.KindBytes, nil
	case time.Time:
		if kind != trail.KindTimestampTZ {
			kind = trail.KindTimestamp
		}
		if _, offset := v.Zone(); offset != 0 {
			kind = trail.KindTimestampTZ
		}
		return trail.Text(spellTime(v, kind)), kind, nil
	}
	return trail.Value{}, kind, apply.Errorf(errpolicy.TypeMismatch,
		"cairn cannot read a value of Go type %T; convert it to text in SQL", field)
}
