package apply

import (
	"encoding/hex"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/cairn-cdc/cairn/trail"
)

// appendStoredChange appends {"op":...,"before":{...},"after":{...}}. A value
// is a string, null, or {"hex":...} if it is not UTF-8; an absent one is left out.
func appendStoredChange(b []byte, c Change, name func(column int) string) []byte {
	b = appendStoredText(append(b, `{"op":`...), c.Op.String())
	b = appendStoredImage(b, `,"before":{`, c.Before, name)
	b = appendStoredImage(b, `,"after":{`, c.After, name)
	return append(b, '}')
}

func appendStoredImage(b []byte, opening string, image trail.Row, name func(column int) string) []byte {
	if image == nil {
		return b
	}
	b = append(b, opening...)
	first := len(b)
	for i, v := range image {
		if v.State == trail.Absent {
			continue
		}
		if len(b) > first {
			b = append(b, ',')
		}
		b = append(appendStoredText(b, name(i)), ':')
		switch {
		case v.State == trail.Null:
			b = append(b, "null"...)
		case utf8.ValidString(v.Text):
			b = appendStoredText(b, v.Text)
		default:
			b = append(hex.AppendEncode(append(b, `{"hex":"`...), []byte(v.Text)), `"}`...)
		}
	}
	return append(b, '}')
}

func appendStoredText(b []byte, text string) []byte {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' || r == utf8.RuneError }) {
		return append(append(append(b, '"'), text...), '"')
	}
	quoted, _ := json.Marshal(text) // strings always encode
	return append(b, quoted...)
}
