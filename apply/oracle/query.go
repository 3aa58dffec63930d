//go:build cgo

package oracle

import (
	"context"
	"database/sql/driver"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// opening matches a statement's first two words, after any comments and parentheses.
var opening = regexp.MustCompile(`^(?s:\s|\(|--[^\n]*|/\*.*?\*/)*(<<|\w*)\s*(\w*)`)

var (
	queries = []string{"SELECT", "WITH"}
	blocks  = []string{"BEGIN", "DECLARE", "<<"}
	// staying are the other statements that leave a transaction open. Any DDL commits it.
	staying = []string{"INSERT", "UPDATE", "DELETE", "MERGE", "CALL", "LOCK", "ALTER SESSION", "SET CONSTRAINT", "SET CONSTRAINTS"}
)

// Query binds its arguments as text, which Oracle converts by the session's formats.
func (c *conn) Query(ctx context.Context, q apply.Query) (result apply.Result, err error) {
	if q.Procedure != (trail.Name{}) {
		return c.queryProcedure(ctx, q)
	}
	var text strings.Builder
	var args []driver.Value
	for i, part := range q.Parts {
		if text.WriteString(part); i < len(q.Args) {
			text.WriteString(":" + strconv.Itoa(i+1))
			args = append(args, q.Args[i].Value.Text)
		}
	}
	sql := strings.TrimSpace(text.String())
	words := opening.FindStringSubmatch(sql)
	verb, phrase := strings.ToUpper(words[1]), strings.ToUpper(words[1]+" "+words[2])
	known := slices.Concat(queries, blocks, staying)
	if c.tx.open && !slices.Contains(known, verb) && !slices.Contains(known, phrase) {
		return result, apply.Errorf(errpolicy.Syntax,
			"SQLEXEC cannot run %q while rows are applied, as it could end the transaction", verb)
	}
	if !slices.Contains(blocks, verb) && verb != "CREATE" { // only PL/SQL ends in a semicolon
		sql = strings.TrimRight(sql, "; \t\r\n")
	}
	if err := c.catchUp(ctx); err != nil {
		return result, err
	}
	if !slices.Contains(queries, verb) {
		return result, c.execOnce(ctx, sql, args...)
	}
	return c.firstRow(ctx, sql, args)
}

func (c *conn) firstRow(ctx context.Context, sql string, args []driver.Value) (result apply.Result, err error) {
	stmt, err := c.preparedText(ctx, sql)
	if err != nil {
		return result, err
	}
	var kinds []trail.Kind
	names, err := query(ctx, stmt, args, func(row fields) error {
		for _, field := range row {
			v, kind, err := spell(field, trail.KindUnknown)
			if err != nil {
				return err
			}
			result.Row, kinds = append(result.Row, v), append(kinds, kind)
		}
		return errEnough
	})
	for i, name := range names {
		if result.Columns = append(result.Columns, trail.Column{Name: name}); i < len(kinds) {
			result.Columns[i].Kind = kinds[i]
		}
	}
	return result, err
}
