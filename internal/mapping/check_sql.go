package mapping

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/mapping/expr"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// A query can stand in a FROM clause on every target if it starts with SELECT and locks no rows.
var (
	selects   = regexp.MustCompile(`(?i)^\s*SELECT\b`)
	locksRows = regexp.MustCompile(`(?i)\bFOR\s+UPDATE\b`)
)

// TrySQL has the target judge the MAPs' procedures and SELECTs, and runs none of them.
func (c *Checker) TrySQL(ctx context.Context, target apply.Dictionary, db apply.Querier) error {
	for statement, calls := range c.mapper.calls {
		b := binder{mapper: c.mapper, statement: statement}
		b.checkForm()
		for _, call := range calls {
			var err error
			switch {
			case call.Query == "":
				_, err = target.DescribeProcedure(ctx, call.query.Procedure)
			case len(call.query.Parts) > len(call.order) && selects.MatchString(call.Query) && !locksRows.MatchString(call.Query):
				var result apply.Result
				if result, err = db.Query(ctx, call.withoutRows()); err == nil {
					c.checkResults(call, b.results, result.Columns)
				}
			}
			switch e, ok := errors.AsType[*apply.Error](err); {
			case err == nil:
			case !ok || e.Code.Class == errpolicy.ClassConnection:
				return fmt.Errorf("try the SQLEXEC at %s: %w", call.Pos.Origin(), err)
			case slices.Contains(neverRuns, e.Code.Number) || !isOwnFault(err):
				note(c.faultsOf(call), call.Pos, "", "SQLEXEC %s cannot run: %s", call.ID, e.Message)
			}
		}
	}
	return nil
}

// withoutRows returns the query inside one that asks for none of its rows.
func (c *call) withoutRows() apply.Query {
	parts, last := slices.Clone(c.query.Parts), len(c.order)
	parts[0] = "SELECT * FROM (" + parts[0]
	parts[last] = strings.TrimRight(parts[last], "; \t\n") + "\n) q WHERE 1 = 0"
	return apply.Query{Parts: parts, Args: slices.Repeat([]apply.Argument{{Value: trail.NullValue()}}, last)}
}

func (c *Checker) checkResults(call *call, uses []*param.Column, columns []trail.Column) {
	var names []string
	for _, column := range columns {
		names = append(names, column.Name)
	}
	for _, use := range uses {
		if use.Qualifier.Is(call.ID.Name) && expr.FindResult(use.Ident, columns) < 0 {
			note(&c.findings.Problems, use.Pos, param.Suggest(use.Name, names), "SQLEXEC %s gives no column %s", call.ID, use.Ident)
		}
	}
}

// faultsOf returns the list for a call that cannot run. That is no problem if the
// user lets it fail, or if a root SQLEXEC or DDL may yet make what it needs.
func (c *Checker) faultsOf(call *call) *param.Problems {
	settings := c.mapper.settings
	if call.OnError == param.SQLIgnore || call.OnError == param.SQLReport || len(settings.SQL) > 0 || settings.DDL.Pos.Line != 0 {
		return &c.findings.Warnings
	}
	return &c.findings.Problems
}
