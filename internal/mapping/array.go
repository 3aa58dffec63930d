package mapping

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/cairn-cdc/cairn/trail"
)

// maxDimensions is the most that an array column can have.
const maxDimensions = 6

var elementEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (f *fitting) takesJSONArray(from trail.Kind) bool {
	return f.column.Element != trail.KindUnknown && (from == trail.KindUnknown || from == trail.KindJSON)
}

// toArray spells a JSON array as a trail spells an array. Other text stays as it is.
func toArray(text string, element trail.Kind) string {
	var out strings.Builder
	// The decoder would replace bad bytes in silence.
	if !strings.HasPrefix(text, "[") || !utf8.ValidString(text) || !writeArray(&out, []byte(text), element, maxDimensions) {
		return text
	}
	return out.String()
}

func writeArray(out *strings.Builder, array []byte, element trail.Kind, dimensions int) bool {
	var items []json.RawMessage
	if dimensions == 0 || json.Unmarshal(array, &items) != nil {
		return false
	}
	out.WriteByte('{')
	for i, item := range items {
		if i > 0 {
			out.WriteByte(',')
		}
		switch text := string(item); {
		case text == "null":
			out.WriteString("NULL")
		case element != trail.KindJSON && text[0] == '[':
			if !writeArray(out, item, element, dimensions-1) {
				return false
			}
		case element != trail.KindJSON && text[0] == '"' && json.Unmarshal(item, &text) != nil:
			return false
		default:
			out.WriteString(`"` + elementEscaper.Replace(text) + `"`)
		}
	}
	out.WriteByte('}')
	return true
}
