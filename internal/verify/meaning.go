package verify

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/mapping/value"
	"github.com/cairn-cdc/cairn/trail"
)

// meaning gives one text to all spellings of a value. What it cannot read it leaves as it is.
type meaning func(text string) string

// meaningOf returns the meaning of a target column's values. Where the target has only text for them, the source's kind decides.
func meaningOf(from trail.Column, to *apply.Column) meaning {
	kind, secondDigits := to.Kind, to.Scale
	if kind == trail.KindText || kind == trail.KindOther {
		kind, secondDigits = from.Kind, 9
	}
	switch {
	case kind == trail.KindFloat && to.Kind == kind && to.Size == 4:
		return float(32)
	case kind == trail.KindFloat:
		return float(64)
	case value.IsNumeric(kind):
		return number
	case kind == trail.KindBool:
		return boolean
	case kind == trail.KindChar:
		return func(text string) string { return strings.TrimRight(text, " ") }
	case kind == trail.KindUUID:
		return strings.ToLower
	case from.Type == to.Type:
	case value.IsDated(kind):
		return moment(kind, secondDigits)
	case kind == trail.KindTime:
		onADay := moment(trail.KindTimestamp, secondDigits)
		return func(text string) string { return onADay("2000-01-01 " + text) }
	case to.Kind == trail.KindJSON:
		return document
	}
	return func(text string) string { return text }
}

func float(bits int) meaning {
	return func(text string) string {
		f, err := strconv.ParseFloat(text, bits)
		switch {
		case err != nil:
			return text
		case f == 0:
			return "0" // SQLite drops the sign
		}
		return strconv.FormatFloat(f, 'b', -1, bits)
	}
}

func number(text string) string {
	if strings.ContainsAny(text, "eE") {
		const longest = 1000
		if d, _, err := apd.NewFromString(text); err == nil && max(d.Exponent, -d.Exponent) < longest {
			text = d.Text('f')
		}
	}
	if strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if text == "-0" {
		return "0"
	}
	return text
}

func boolean(text string) string {
	switch b, ok := value.ParseBool(text); {
	case !ok:
		return text
	case b:
		return "1"
	}
	return "0"
}

// moment rounds to the digits of a second that the target keeps.
func moment(kind trail.Kind, secondDigits int) meaning {
	unit := time.Second
	for range min(secondDigits, 9) {
		unit /= 10
	}
	return func(text string) string {
		m, ok := value.ParseMoment(text)
		if !ok || m.Infinite != 0 {
			return text
		}
		if m.Year() < 2000 && unit > time.Nanosecond {
			m.Time = m.Add(-time.Nanosecond) // PostgreSQL rounds a half away from the year 2000
		}
		m.Time = m.Round(unit)
		return m.Spell(kind)
	}
}

// document forgets white space, the order of members and the spelling of numbers.
func document(text string) string {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var tree any
	if decoder.Decode(&tree) != nil || decoder.More() {
		return text
	}
	plain, err := json.Marshal(respellNumbers(tree))
	if err != nil {
		return text
	}
	return string(plain)
}

func respellNumbers(tree any) any {
	switch node := tree.(type) {
	case json.Number:
		return json.Number(number(string(node)))
	case []any:
		for i, element := range node {
			node[i] = respellNumbers(element)
		}
	case map[string]any:
		for name, member := range node {
			node[name] = respellNumbers(member)
		}
	}
	return tree
}
