package sqlite

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rowsql"
	"github.com/cairn-cdc/cairn/apply/sqlite/internal/capi"
	"github.com/cairn-cdc/cairn/trail"
)

var spelling = rowsql.Spelling{Quote: quote, Literal: literal, Truncate: "DELETE FROM"}

// Render makes conn an apply.Renderer.
func (*conn) Render(s apply.Statement) []string { return spelling.Render(s) }

// literal spells a value as it would be bound. One that its column refuses is shown as text.
func literal(c *apply.Column, text string) string {
	switch v, err := encode(c, trail.Text(text)); {
	case err != nil:
		return rowsql.String(text)
	case v.Class == capi.Integer:
		return strconv.FormatInt(v.Int, 10)
	case v.Class == capi.Real:
		return strings.Replace(strconv.FormatFloat(v.Real, 'g', -1, 64), "Inf", "9e999", 1)
	case v.Class == capi.Blob:
		return "x'" + hex.EncodeToString([]byte(v.Bytes)) + "'"
	default:
		return rowsql.String(v.Bytes)
	}
}
