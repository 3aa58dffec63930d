package jsonin

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cairn-cdc/cairn/trail"
)

// maxScale bounds a decimal's scale, as PostgreSQL does, and maxDecimalBytes its digits.
const maxScale, maxDecimalBytes = 16383, 64 << 10

// encoding is how another tool writes a type. Its spell is never given null.
type encoding struct {
	kind  trail.Kind
	typ   string
	spell func(JSON) (string, error)
}

func asWritten(kind trail.Kind, typ string) *encoding {
	return &encoding{kind, typ, func(v JSON) (string, error) { return v.Text(), nil }}
}

var (
	asInt     = &encoding{kind: trail.KindInt, spell: spellNumber}
	asDecimal = &encoding{kind: trail.KindDecimal, spell: spellNumber}
	asFloat   = &encoding{kind: trail.KindFloat, spell: spellNumber}
	asBool    = &encoding{kind: trail.KindBool, spell: spellBool}
	asHex     = &encoding{kind: trail.KindBytes, spell: spellHex}
	asBase64  = &encoding{kind: trail.KindBytes, spell: func(v JSON) (string, error) {
		data, err := fromBase64(v)
		return `\x` + hex.EncodeToString(data), err
	}}
)

// encodingNamed returns a TYPE of the setting column-type.
func encodingNamed(name string) (e *encoding, err error) {
	if word, argument, ok := strings.Cut(strings.TrimSuffix(name, ")"), "("); ok {
		switch n, err := strconv.Atoi(argument); {
		case err == nil && word == "decimal":
			return scaled(n), nil
		case err == nil && word == "bits":
			return bits(n), nil
		}
	}
	named := map[string]*encoding{
		"text": asWritten(trail.KindText, "text"), "number": asDecimal, "boolean": asBool, "json": asWritten(trail.KindJSON, ""),
		"base64": asBase64, "hex": asHex, "days": asDays, "months": asMonths,
	}
	for suffix, unit := range units {
		named["timestamp-"+suffix], named["timestamptz-"+suffix] = moment(trail.KindTimestamp, unit), moment(trail.KindTimestampTZ,
			unit)
		named["time-"+suffix], named["interval-"+suffix] = clock(unit), interval(unit)
	}
	if err = choose(&e, name, named); err != nil {
		return nil, fmt.Errorf("%w, decimal(SCALE) or bits(WIDTH)", err)
	}
	return e, nil
}

func spellNumber(v JSON) (string, error) {
	text := v.Text()
	if n := len(text); n > 0 && text[n-1]-'0' <= 9 && (!v.IsString() || strings.Trim(text, "0123456789+-.eE") == "") {
		return text, nil
	}
	switch strings.ToLower(text) {
	case "nan":
		return "NaN", nil
	case "infinity", "positive_infinity", "inf":
		return "Infinity", nil
	case "-infinity", "negative_infinity", "-inf":
		return "-Infinity", nil
	}
	return "", fmt.Errorf("expected a number, found %s", v.brief())
}

func spellBool(v JSON) (string, error) {
	truth, err := strconv.ParseBool(v.Text())
	if err != nil {
		return "", fmt.Errorf("expected true or false, found %s", v.brief())
	}
	return strconv.FormatBool(truth)[:1], nil
}

func spellHex(v JSON) (string, error) {
	digits := strings.ToLower(strings.TrimPrefix(v.Text(), `\x`))
	if len(digits)%2 != 0 || strings.Trim(digits, "0123456789abcdef") != "" {
		return "", fmt.Errorf("expected bytes in hex, found %s", v.brief())
	}
	return `\x` + digits, nil
}

func fromBase64(v JSON) ([]byte, error) {
	text, alphabet := v.Text(), base64.StdEncoding
	if strings.ContainsAny(text, "-_") {
		alphabet = base64.URLEncoding
	}
	data, err := alphabet.DecodeString(text)
	if err != nil || !v.IsString() {
		return nil, fmt.Errorf("expected base64, found %s; if it is something else, say so with the setting column-type", v.brief())
	}
	return data, nil
}

// scaled is a decimal as base64 of its unscaled digits in two's complement, or as a plain number.
func scaled(scale int) *encoding {
	return &encoding{kind: trail.KindDecimal, spell: func(v JSON) (string, error) { return spellScaled(v, scale) }}
}

func spellScaled(v JSON, scale int) (string, error) {
	if !v.IsString() {
		return spellNumber(v)
	}
	data, err := fromBase64(v)
	if err != nil {
		return "", err
	}
	if len(data) == 0 || len(data) > maxDecimalBytes || scale > maxScale || scale < -maxScale {
		return "", fmt.Errorf("a decimal of %d bytes with scale %d is out of range", len(data), scale)
	}
	var n big.Int
	sign := ""
	if n.SetBytes(data); data[0] >= 0x80 {
		sign = "-"
		n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))), &n)
	}
	digits := n.String()
	if scale <= 0 {
		return sign + digits + strings.Repeat("0", -scale*n.Sign()), nil
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	return sign + digits[:len(digits)-scale] + "." + digits[len(digits)-scale:], nil
}

// bits is a bit string as base64 of a little-endian number. One with no fixed width has no leading zeros.
func bits(width int) *encoding {
	const widest = 1 << 20
	return &encoding{trail.KindOther, trail.BitString, func(v JSON) (string, error) {
		data, err := fromBase64(v)
		slices.Reverse(data)
		digits := new(big.Int).SetBytes(data).Text(2)
		if width <= widest {
			digits = strings.Repeat("0", max(0, width-len(digits))) + digits
		}
		return digits, err
	}}
}

// array is a JSON array, spelled as PostgreSQL's.
func array(element *encoding) *encoding {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	return &encoding{kind: trail.KindOther, spell: func(v JSON) (string, error) {
		if !v.IsArray() {
			return "", fmt.Errorf("expected an array, found %s", v.brief())
		}
		var items []string
		for item := range v.Elements() {
			text, err := "NULL", error(nil)
			if !item.IsNull() {
				text, err = element.spell(item)
				if !item.IsArray() && (text == "" || strings.EqualFold(text, "null") || strings.ContainsAny(text, "\"\\{}, \t\r\n\v\f")) {
					text = `"` + quote.Replace(text) + `"`
				}
			}
			if err != nil {
				return "", err
			}
			items = append(items, text)
		}
		return "{" + strings.Join(items, ",") + "}", nil
	}}
}

var units = map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}
