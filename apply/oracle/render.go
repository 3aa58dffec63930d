//go:build cgo

package oracle

import (
	"cmp"
	"encoding/hex"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rowsql"
	"github.com/cairn-cdc/cairn/trail"
)

var spelling = rowsql.Spelling{Quote: dialect{}.Quote, Literal: spellValue, Truncate: "DELETE FROM"}

// Render makes conn an apply.Renderer.
func (*conn) Render(s apply.Statement) []string { return spelling.Render(s) }

// spellValue shows a value in the form in which it is bound. One that its column refuses is shown as it came.
func spellValue(c *apply.Column, text string) string {
	bound, err := codec{unicode: true}.encodeText(c, text)
	switch {
	case err != nil:
		return rowsql.String(text)
	case c.Kind == trail.KindBytes:
		return "HEXTORAW('" + hex.EncodeToString([]byte(bound)) + "')"
	case c.Kind == trail.KindDecimal || c.Kind == trail.KindBool:
		return wrap(families[c.Base].in, cmp.Or(bound, "NULL"))
	default:
		return wrap(families[c.Base].in, rowsql.String(bound))
	}
}
