package sqlite

import (
	"context"
	"fmt"
	"slices"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rowsql"
	"github.com/cairn-cdc/cairn/apply/sqlite/internal/capi"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// definition is a table with what only its CREATE statement tells.
type definition struct {
	*entry
	// conditions are the CHECKs, and formulas those of generated columns, with their parentheses.
	conditions []tokens
	formulas   map[int]tokens
}

func parseTable(e *entry) *definition {
	def := &definition{entry: e, formulas: map[int]tokens{}}
	for i, item := range tokenize(e.sql).group().items() {
		if at := item.index("AS", "("); at >= 0 && i < len(e.columns) && e.columns[i].Default == apply.Generated {
			def.formulas[i] = item[at:].group()
		}
		for at := item.index("CHECK", "("); at >= 0; at = item.index("CHECK", "(") {
			item = item[at+1:]
			def.conditions = append(def.conditions, item.group())
		}
	}
	return def
}

// mentioned returns the columns whose names occur. It may have too many, never too few.
func (def *definition) mentioned(words tokens) []int {
	var columns []int
	for _, word := range words {
		if i := def.column(word.text); i >= 0 {
			columns = append(columns, i)
		} else if def.isRowid(word) {
			columns = append(columns, def.key...)
		}
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

func (def *definition) isRowid(word token) bool {
	return slices.Contains(rowidNames, fold(word.text)) && def.column(word.text) < 0
}

// inputs replaces generated columns with those from which they are computed.
func (def *definition) inputs(columns []int) []int {
	var out []int
	seen := make([]bool, len(def.columns))
	for queue := slices.Clone(columns); len(queue) > 0; queue = queue[1:] {
		i := queue[0]
		if seen[i] {
			continue
		}
		seen[i] = true
		if formula, ok := def.formulas[i]; ok {
			queue = append(queue, def.mentioned(formula)...)
		} else {
			out = append(out, i)
		}
	}
	return out
}

// testStorage is the Test of a check that only asks whether a column can hold a value.
const testStorage = "storage"

func (def *definition) checks() []apply.Check {
	var checks []apply.Check
	for i := range def.columns {
		switch c := &def.columns[i]; {
		case c.Default == apply.Generated:
			checks = append(checks, apply.Check{Name: c.Name, Columns: def.inputs([]int{i})})
		case def.strict && c.Base == baseReal: // refuses NaN
			checks = append(checks, apply.Check{Name: c.Name, Columns: []int{i}, Test: def.twin([]int{i}, "(1)")})
		case mayRefuse(c):
			checks = append(checks, apply.Check{Name: c.Name, Columns: []int{i}, Test: testStorage})
		}
	}
	for n, condition := range def.conditions {
		direct := def.mentioned(condition)
		check := apply.Check{Name: fmt.Sprintf("%s_check%d", def.name, n+1), Columns: def.inputs(direct)}
		if len(direct) > 0 && slices.Equal(direct, check.Columns) && !slices.ContainsFunc(condition, def.isRowid) {
			check.Test = def.twin(direct, def.sql[condition[0].start:condition[len(condition)-1].end])
		}
		checks = append(checks, check)
	}
	return checks
}

// twin returns the SQL that creates a table with just one check and its
// columns, whose affinities and collations are those of the real table.
func (def *definition) twin(columns []int, condition string) string {
	b := rowsql.On(dialect{}, nil).Add("CREATE TABLE ", quote(def.name), " (")
	for _, i := range columns {
		b.Add(quote(def.columns[i].Name))
		if declared := def.columns[i].Type; declared != "" {
			b.Add(" ", quote(declared))
		}
		b.Add(" COLLATE ", quote(def.collations[i]), ", ")
	}
	b.Add("CHECK ", condition, ")")
	if def.strict {
		b.Add(" STRICT")
	}
	return b.String()
}

// Screen inserts the rows into the check's twin table, in a private database.
func (c *conn) Screen(ctx context.Context, t *apply.Table, check *apply.Check, rows []trail.Row) ([]int, error) {
	var insert *capi.Stmt
	if check.Test != testStorage {
		db, err := capi.Open(":memory:")
		if err != nil {
			return nil, c.classify(err)
		}
		defer db.Close()
		if err := db.Exec(check.Test + "; BEGIN"); err != nil {
			return nil, c.classify(err)
		}
		insert, err = db.Prepare(rowsql.On(dialect{}, t).Table("INSERT INTO").Values(check.Columns, 1).String())
		if err != nil {
			return nil, c.classify(err)
		}
		defer insert.Close()
	}
	var broken []int
	var args []capi.Value
	for i, row := range rows {
		var err error
		if args, err = appendValues(args[:0], t, check.Columns, row); err == nil && insert != nil {
			err = c.classify(run(insert, args, nil))
		}
		if class := apply.ClassOf(err); class != errpolicy.ClassRecord && class != errpolicy.ClassOther {
			return nil, err
		}
		if err != nil {
			broken = append(broken, i)
		}
	}
	return broken, ctx.Err()
}
