// Package value holds the values that expressions compute with.
//
// Numbers are exact decimals and never pass through a float: those of up to 18
// digits are kept in an integer, and larger ones go through apd. An operation
// that cannot be done gives an invalid value, which carries its reason and can
// be tested for, so nothing here returns an error.
package value

import (
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// State says whether there is a value. Of two inputs, the one with the higher
// state decides the result.
type State uint8

// The states.
const (
	Present State = iota
	Null
	Missing // the record leaves the column out
	Invalid
)

// form says which fields hold a present value.
type form uint8

const (
	spelled   form = iota // text; for KindBytes, the bytes themselves
	digest                // text is hex digits, of which a binary column gets the bytes
	formatted             // text is a date in any layout, and num its clock in Unix microseconds; scale is 1 if it has a time
	small                 // num / 10^scale
	instant               // num is Unix microseconds, of which scale digits are shown
)

// Value is a column or the result of an expression. It is four words, so that it travels in registers.
type Value struct {
	text string
	num  int64
	tag
}

// tag has a byte each for the state, form, kind and scale.
type tag uint32

func tagOf(f form, kind trail.Kind, scale uint8) tag {
	return tag(f)<<8 | tag(kind)<<16 | tag(scale)<<24
}

// State says whether there is a value.
func (t tag) State() State { return State(t) }

// Kind returns the family of types of a present value.
func (t tag) Kind() trail.Kind { return trail.Kind(t >> 16) }

func (t tag) form() form   { return form(t >> 8) }
func (t tag) scale() uint8 { return uint8(t >> 24) }

// In returns the value that is only a state, Null or Missing.
func In(state State) Value { return Value{tag: tag(state)} }

// Invalidf returns an invalid value, with the error that it raises if it is used.
func Invalidf(n errpolicy.Number, format string, args ...any) Value {
	return Value{text: fmt.Sprintf(format, args...), num: int64(n), tag: tag(Invalid)}
}

// Text returns a text.
func Text(text string) Value { return Value{text: text, tag: tagOf(spelled, trail.KindText, 0)} }

// Bytes returns binary data.
func Bytes(data string) Value { return Value{text: data, tag: tagOf(spelled, trail.KindBytes, 0)} }

// Digest returns a hash: hex digits as text, and its bytes in a binary column.
func Digest(sum []byte) Value {
	return Value{text: hex.EncodeToString(sum), tag: tagOf(digest, trail.KindText, 0)}
}

// Int returns a whole number.
func Int(n int64) Value {
	if n <= -smallLimit || n >= smallLimit {
		return Value{text: fmt.Sprint(n), tag: tagOf(spelled, trail.KindDecimal, 0)}
	}
	return decimal(n, 0)
}

// Bool returns 1 or 0.
func Bool(b bool) Value {
	if b {
		return decimal(1, 0)
	}
	return decimal(0, 0)
}

// Instant returns a point in time. As text it is local time, with the given
// digits of a second; a column with a zone gets the instant itself.
func Instant(t time.Time, digits uint8) Value {
	micros := t.UnixMicro()
	return Value{num: micros - micros%pow10[6-digits], tag: tagOf(instant, trail.KindTimestamp, digits)}
}

// Formatted returns a text that spells a date, which may have a time. A column for dates gets the date, whatever the layout.
func Formatted(text string, clock time.Time, timed bool) Value {
	v := Value{text: text, num: clock.UnixMicro(), tag: tagOf(formatted, trail.KindText, 0)}
	if timed {
		v.tag = tagOf(formatted, trail.KindText, 1)
	}
	return v
}

// IsFormatted reports whether the value came from Formatted.
func (t tag) IsFormatted() bool { return t.form() == formatted }

// Of returns a column's value.
func Of(v trail.Value, kind trail.Kind) Value {
	switch {
	case v.State == trail.Absent:
		return In(Missing)
	case v.State == trail.Null:
		return In(Null)
	case kind == trail.KindChar:
		v.Text = strings.TrimRight(v.Text, " ")
	case kind == trail.KindBytes:
		data, ok := DecodeBytes(v.Text)
		if !ok {
			return Invalidf(errpolicy.InvalidValue, `binary data is not \x and hex digits`)
		}
		v.Text = data
	}
	return Value{text: v.Text, tag: tagOf(spelled, kind, 0)}
}

// Fault returns the error number and the reason of an invalid value.
func (v Value) Fault() (errpolicy.Number, string) { return errpolicy.Number(v.num), v.text }

// Worse returns whichever of two inputs decides a result when one is not present.
func Worse(a, b Value) Value {
	if b.State() > a.State() {
		return b
	}
	return a
}

// String returns a present value as the string functions see it.
func (v Value) String(a *Arena) string {
	if v.form() < small {
		return v.text
	}
	return v.write(a)
}

func (v Value) write(a *Arena) string {
	var buf [40]byte
	if v.form() == small {
		return a.Keep(spellSmall(buf[:], v.num, int(v.scale())))
	}
	m, _ := v.Moment()
	return a.Keep(m.appendTimestamp(buf[:0], int(v.scale())))
}

// Data returns a present value's bytes. Text of unknown type that is spelled as binary data counts as that.
func (v Value) Data(a *Arena) string {
	if v.Kind() == trail.KindUnknown {
		if data, ok := DecodeBytes(v.text); ok {
			return data
		}
	}
	return v.String(a)
}

// Spell returns a present value as a trail spells it, with the kind of that
// spelling. The kind of the column that it is meant for is only a hint.
func (v Value) Spell(a *Arena, hint trail.Kind) (string, trail.Kind) {
	switch {
	case v.Kind() == trail.KindBytes:
		return EncodeBytes(v.text), v.Kind()
	case v.form() == digest && hint == trail.KindBytes:
		return `\x` + v.text, hint
	case v.form() == formatted && IsDated(hint):
		m, _ := v.Moment()
		if v.scale() == 0 {
			return m.Spell(trail.KindDate), trail.KindDate
		}
		return m.Spell(trail.KindTimestamp), trail.KindTimestamp
	case v.form() == instant && hint == trail.KindTimestampTZ:
		var buf [40]byte
		m := MomentOf(time.UnixMicro(v.num).UTC())
		return a.Keep(append(m.appendTimestamp(buf[:0], int(v.scale())), "+00"...)), hint
	}
	return v.String(a), v.Kind()
}

// EncodeBytes spells binary data as a trail does.
func EncodeBytes(data string) string { return `\x` + hex.EncodeToString([]byte(data)) }

// DecodeBytes reads a trail's spelling of binary data.
func DecodeBytes(text string) (string, bool) {
	digits, ok := strings.CutPrefix(text, `\x`)
	if !ok {
		return "", false
	}
	data, err := hex.DecodeString(digits)
	return string(data), err == nil
}

// Arena makes short strings with a fraction of an allocation each. Its zero
// value is ready, and it is for one goroutine at a time.
type Arena struct {
	chunk strings.Builder
}

const arenaChunk = 2048

// Keep returns data as a string.
func (a *Arena) Keep(data []byte) string {
	if a == nil || len(data) > arenaChunk/8 {
		return string(data)
	}
	if a.chunk.Cap()-a.chunk.Len() < len(data) {
		a.chunk.Reset()
		a.chunk.Grow(arenaChunk)
	}
	start := a.chunk.Len()
	a.chunk.Write(data)
	return a.chunk.String()[start:]
}
