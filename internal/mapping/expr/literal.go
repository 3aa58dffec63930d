package expr

import (
	"regexp"
	"strconv"

	"github.com/cairn-cdc/cairn/internal/mapping/value"
	"github.com/cairn-cdc/cairn/internal/param"
)

// escape matches GoldenGate's escape sequences, which are among Go's. Any other backslash is itself.
var escape = regexp.MustCompile(`\\(\\|u[[:xdigit:]]{4}|x[[:xdigit:]]{2}|[0-3][0-7]{2})`)

// literal compiles quoted text.
func (c *compiler) literal(at param.Pos, text string) Func {
	return constant(value.Text(escape.ReplaceAllStringFunc(text, func(sequence string) string {
		meant, err := strconv.Unquote(`"` + sequence + `"`)
		if err != nil {
			c.fail(at, "write the character itself", "%s is half of a surrogate pair", sequence)
		}
		return meant
	})))
}
