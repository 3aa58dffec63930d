package jsonin

import (
	"encoding/binary"
	"encoding/json/jsontext"
	"fmt"
	"iter"
	mathbits "math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// JSON is the text of one value that has been checked to be well formed, or
// empty for a member that is missing. Its parts are substrings, so walking it
// allocates nothing and numbers stay as they were written.
type JSON string

// syntax leaves repeated names to the decoders, which see them at no cost.
var syntax = jsontext.AllowDuplicateNames(true)

// Parse checks one message that did not come from a stream.
func Parse(message []byte) (JSON, error) {
	value := jsontext.Value(message).Clone()
	if err := value.Format(syntax); err != nil {
		return "", syntaxError(err)
	}
	return JSON(value), nil
}

func (j JSON) starts(c byte) bool { return j != "" && j[0] == c }

// IsNull says whether the value is null or missing.
func (j JSON) IsNull() bool { return j == "" || j[0] == 'n' }

// IsObject says whether the value is an object.
func (j JSON) IsObject() bool { return j.starts('{') }

// IsArray says whether the value is an array.
func (j JSON) IsArray() bool { return j.starts('[') }

// IsString says whether the value is a string.
func (j JSON) IsString() bool { return j.starts('"') }

// Text returns a string's content, nothing for null, and any other value as it was written.
func (j JSON) Text() string {
	switch {
	case j.IsString():
		return unescape(string(j[1 : len(j)-1]))
	case j.IsNull():
		return ""
	}
	return string(j)
}

// Members yields an object's names and values in order, and nothing for another value.
func (j JSON) Members() iter.Seq2[string, JSON] {
	return func(yield func(string, JSON) bool) {
		if !j.IsObject() {
			return
		}
		for at := j.skip(1); j[at] != '}'; {
			nameEnd := j.stringEnd(at)
			start := j.skip(nameEnd)
			end := j.valueEnd(start)
			if !yield(unescape(string(j[at+1:nameEnd-1])), j[start:end]) {
				return
			}
			at = j.skip(end)
		}
	}
}

// Elements yields an array's values in order, and nothing for another value.
func (j JSON) Elements() iter.Seq[JSON] {
	return func(yield func(JSON) bool) {
		if !j.IsArray() {
			return
		}
		for at := j.skip(1); j[at] != ']'; {
			end := j.valueEnd(at)
			if !yield(j[at:end]) {
				return
			}
			at = j.skip(end)
		}
	}
}

// Field says where Bind puts a member.
type Field struct {
	Name  string
	Value *JSON
}

// Bind fills fields from an object's members in one pass, ignoring the case of
// names. It returns the name of a member that matches no field, if there is one.
func (j JSON) Bind(fields ...Field) (unknown string, err error) {
	if !j.IsObject() {
		return "", fmt.Errorf("expected a JSON object, found %s", j.brief())
	}
	for name, value := range j.Members() {
		switch field := findField(fields, name); {
		case field == nil:
			unknown = name
		case *field != "":
			return "", fmt.Errorf("field %.60q is given twice", name)
		default:
			*field = value
		}
	}
	return unknown, nil
}

func findField(fields []Field, name string) *JSON {
	for i := range fields {
		if known := fields[i].Name; len(known) == len(name) && known[0]|' ' == name[0]|' ' &&
			(known == name || strings.EqualFold(known, name)) {
			return fields[i].Value
		}
	}
	return nil
}

// brief describes a value for an error.
func (j JSON) brief() string {
	switch {
	case j == "":
		return "nothing"
	case j.IsObject():
		return "an object"
	case j.IsArray():
		return "an array"
	case j.IsString():
		return fmt.Sprintf("%.60q", j.Text())
	}
	return fmt.Sprintf("%.60s", string(j))
}

// skip passes over space and separators.
func (j JSON) skip(at int) int {
	for j[at] <= ' ' || j[at] == ',' || j[at] == ':' {
		at++
	}
	return at
}

func (j JSON) stringEnd(at int) int {
	// Most strings end within two words, before a call of IndexByte would pay.
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for i := at + 1; i < at+16 && i+8 <= len(j); i += 8 {
		word := binary.LittleEndian.Uint64([]byte(j[i : i+8]))
		others := word ^ ones*'"' // has a zero byte for each quote
		if quotes := (others - ones) &^ others & highs; quotes != 0 {
			if end := i + mathbits.TrailingZeros64(quotes)/8; j[end-1] != '\\' {
				return end + 1
			}
			break
		}
	}
	for {
		at += 1 + strings.IndexByte(string(j[at+1:]), '"')
		escapes := 0
		for j[at-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return at + 1
		}
	}
}

// valueEnd returns the end of a value inside an object or array.
func (j JSON) valueEnd(at int) int {
	if j[at] == '"' {
		return j.stringEnd(at)
	}
	if j[at] != '{' && j[at] != '[' {
		for j[at] > ' ' && j[at] != ',' && j[at] != '}' && j[at] != ']' {
			at++
		}
		return at
	}
	for depth := 0; ; at++ {
		switch c := j[at]; {
		case c == '"':
			at = j.stringEnd(at) - 1
		case c < '[':
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
}

// unescape resolves a string's escapes and leaves all other bytes alone.
func unescape(s string) string {
	if strings.IndexByte(s, '\\') < 0 {
		return s
	}
	var b strings.Builder
	b.Grow(len(s))
	for {
		plain, rest, found := strings.Cut(s, `\`)
		if b.WriteString(plain); !found {
			return b.String()
		}
		if rest[0] != 'u' {
			b.WriteByte("\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, rest[0])])
			s = rest[1:]
			continue
		}
		r := codeUnit(rest[1:])
		if s = rest[5:]; utf16.IsSurrogate(r) {
			r, s = utf16.DecodeRune(r, codeUnit(s[2:])), s[6:]
		}
		b.WriteRune(r)
	}
}

func codeUnit(s string) rune {
	n, err := strconv.ParseUint(s[:4], 16, 16)
	if err != nil {
		return utf8.RuneError
	}
	return rune(n)
}

// clone returns a copy that does not pin the message.
func (j JSON) clone() JSON { return JSON(strings.Clone(string(j))) }
