package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/catalog"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// routine is a procedure or a function.
type routine struct {
	name      trail.Name
	procedure bool
	// inputs are the arguments that take a value, and outputs the names of those that return one.
	inputs  []apply.Column
	outputs []string
}

const routineSQL = `SELECT n.nspname, p.proname, p.prokind = 'p', coalesce(p.proargnames[a.place], ''),
		coalesce(p.proargmodes[a.place], 'i'), a.type, format_type(a.type, -1)
	FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
	LEFT JOIN unnest(coalesce(p.proallargtypes, p.proargtypes::oid[])) WITH ORDINALITY a (type, place) ON true
	WHERE p.oid = $1::oid ORDER BY a.place`

func (c *conn) routine(ctx context.Context, name trail.Name) (*routine, error) {
	if r := c.routines[name]; r != nil {
		return r, nil
	}
	oids, err := c.resolve(ctx, procedures, name)
	switch {
	case catalog.Missing(err):
		c.missing[missingName{name, true}] = struct{}{}
		return nil, apply.Errorf(errpolicy.ProcedureMissing, "procedure %s does not exist in the target", name)
	case err != nil:
		return nil, err
	case len(oids) > 1:
		return nil, apply.Setupf("%s is overloaded in the target; call it through a procedure with a name of its own", name)
	}
	r := &routine{}
	c.query(routineSQL, texts(oids[0]), func(v [][]byte) {
		r.name, r.procedure = trail.Name{Schema: string(v[0]), Table: string(v[1])}, string(v[2]) == "t"
		argument, mode := string(v[3]), string(v[4])
		if v[5] != nil && mode != "o" && mode != "t" {
			d := columnDescription{Name: argument, OID: uint32(atoi(v[5])), Type: string(v[6]), Base: string(v[6]), Modifier: -1}
			r.inputs = append(r.inputs, d.column())
		}
		if mode != "i" && mode != "v" {
			r.outputs = append(r.outputs, argument)
		}
	})
	if _, err := c.fly(ctx); err != nil {
		return nil, err
	}
	c.routines[name] = r
	return r, nil
}

func (c *conn) DescribeProcedure(ctx context.Context, name trail.Name) (*apply.Table, error) {
	r, err := c.routine(ctx, name)
	if err != nil {
		return nil, err
	}
	return &apply.Table{Name: r.name, Columns: r.inputs, Procedure: true}, nil
}

func arguments(s *apply.Statement, w *apply.Write) []apply.Argument {
	args := make([]apply.Argument, len(s.Set))
	for i, c := range s.Set {
		args[i] = apply.Argument{Name: s.Table.Columns[c].Name, Value: w.New.At(c)}
	}
	return args
}

// call returns the statement that runs the routine with arguments named in any letter case.
func (r *routine) call(args []apply.Argument) (string, []param) {
	var list, given []string
	var params []param
	for _, arg := range args {
		params = append(params, param{value: arg.Value})
		name, value := arg.Name, fmt.Sprintf("$%d", len(params))
		if i := slices.IndexFunc(r.inputs, func(c apply.Column) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
			name = r.inputs[i].Name
		}
		if name != "" {
			value = quote(name) + " => " + value
		}
		list, given = append(list, value), append(given, name)
	}
	if !r.procedure {
		alias := ""
		if len(r.outputs) == 0 {
			alias = ` AS "RETURN_VALUE"`
		}
		return "SELECT * FROM " + qualified(r.name) + "(" + commas(list) + ")" + alias, params
	}
	for _, name := range r.outputs {
		if !slices.Contains(given, name) {
			list = append(list, quote(name)+" => NULL")
		}
	}
	return "CALL " + qualified(r.name) + "(" + commas(list) + ")", params
}

func (c *conn) Query(ctx context.Context, q apply.Query) (apply.Result, error) {
	var sql string
	var params []param
	if q.Procedure != (trail.Name{}) {
		r, err := c.routine(ctx, q.Procedure)
		if err != nil {
			return apply.Result{}, err
		}
		sql, params = r.call(q.Args)
	} else {
		for i, part := range q.Parts {
			sql += part
			if i < len(q.Args) {
				sql, params = sql+fmt.Sprintf("$%d", i+1), append(params, param{value: q.Args[i].Value})
			}
		}
	}
	var result apply.Result
	c.plan(freely)
	c.once(sql, params, func(values [][]byte) {
		for i := len(result.Row); i < len(values); i++ {
			result.Row = append(result.Row, decodeValue(values[i]))
		}
	}).onHead = func(fields []pgproto3.FieldDescription) {
		for _, f := range fields {
			result.Columns = append(result.Columns, trail.Column{Name: string(f.Name), Kind: kindOf(f.DataTypeOID)})
		}
	}
	c.describeLast()
	_, err := c.fly(ctx)
	return result, err
}
