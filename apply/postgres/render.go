package postgres

import (
	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rowsql"
)

var spelling = rowsql.Spelling{
	Quote: quote,
	// PostgreSQL gives a quoted literal the type of its column.
	Literal:    func(_ *apply.Column, text string) string { return rowsql.String(text) },
	Overriding: " OVERRIDING SYSTEM VALUE",
}

// Render makes conn an apply.Renderer.
func (*conn) Render(s apply.Statement) []string {
	if s.Verb == apply.Truncate {
		return []string{truncateSQL(&s) + ";"}
	}
	return spelling.Render(s)
}
