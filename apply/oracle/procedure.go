//go:build cgo

package oracle

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/number"
	"github.com/cairn-cdc/cairn/apply/internal/rowsql"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// routine is a procedure or function. In a package, its name is owner, package and routine.
type routine struct {
	name      trail.Name
	arguments []argument
}

// argument is one of a routine's, or a function's value.
type argument struct {
	apply.Column
	in, out bool
}

const returnValue = "RETURN_VALUE"

const routineSQL = `SELECT p.owner, p.object_name, p.procedure_name, p.subprogram_id,
a.argument_name, a.data_type, a.in_out, a.defaulted
FROM all_procedures p LEFT JOIN all_arguments a
ON a.object_id = p.object_id AND a.subprogram_id = p.subprogram_id AND a.data_level = 0
WHERE p.owner IN (:1, :2) AND p.object_name IN (:3, :4)
AND (p.object_type IN ('PROCEDURE', 'FUNCTION') OR p.object_type = 'PACKAGE' AND p.procedure_name IS NOT NULL)
ORDER BY p.owner, p.object_name, p.subprogram_id, a.position`

// routineOf reads a two-part name as owner.routine, and failing that as the user's package.routine.
func (c *conn) routineOf(ctx context.Context, name trail.Name) (*routine, error) {
	if r, ok := c.routines[name]; ok {
		return r, nil
	}
	full := c.qualified(name)
	candidates := [][3]string{{full.Schema, name.Table, ""}, {c.user, name.Schema, name.Table}}
	if name.Catalog != "" {
		candidates = slices.Insert(candidates, 0, [3]string{name.Catalog, name.Schema, name.Table})
	}
	for _, candidate := range candidates {
		found, err := c.readRoutines(ctx, candidate[0], candidate[1], candidate[2])
		switch {
		case err != nil:
			return nil, err
		case len(found) == 1:
			c.routines[name], c.routines[found[0].name] = found[0], found[0]
			return found[0], nil
		case len(found) > 1:
			return nil, apply.Setupf("procedure %s is overloaded; wrap the one that is meant in a procedure of its own", name)
		}
	}
	return nil, apply.Errorf(errpolicy.ProcedureMissing, "procedure %s does not exist in the target, or may not be executed", name)
}

// readRoutines returns a routine that stands alone if member is empty, else the package's members of that name.
func (c *conn) readRoutines(ctx context.Context, owner, object, member string) (found []*routine, err error) {
	last := ""
	err = c.lookUp(ctx, routineSQL, func(r fields) {
		if !strings.EqualFold(r.text(2), member) {
			return
		}
		if id := strings.Join([]string{r.text(0), r.text(1), r.text(3)}, "\x00"); id != last {
			name := trail.Name{Schema: r.text(0), Table: r.text(1)}
			if member != "" {
				name = trail.Name{Catalog: r.text(0), Schema: r.text(1), Table: r.text(2)}
			}
			last, found = id, append(found, &routine{name: name})
		}
		if r.text(5) == "" {
			return // the row of a routine without arguments
		}
		a := argument{Column: declared{name: r.text(5)}.column(), in: r.text(6) != "OUT", out: r.text(6) != "IN"}
		if a.Name = r.text(4); a.Name == "" {
			a.Name = returnValue
		}
		if a.Base == baseTimestamp || a.Base == baseZoned || a.Base == baseDays {
			a.Scale = 9
		}
		if r.text(7) == "Y" {
			a.Default = apply.SomeDefault
		}
		found[len(found)-1].arguments = append(found[len(found)-1].arguments, a)
	}, owner, strings.ToUpper(owner), object, strings.ToUpper(object))
	return found, err
}

func (c *conn) DescribeProcedure(ctx context.Context, name trail.Name) (*apply.Table, error) {
	delete(c.routines, name)
	r, err := c.routineOf(ctx, name)
	if err != nil {
		return nil, err
	}
	t := &apply.Table{Name: r.name, Procedure: true, Reactive: true}
	for _, a := range r.arguments {
		if a.in {
			t.Columns = append(t.Columns, a.Column)
		}
	}
	return t, nil
}

func (c *conn) callEach(ctx context.Context, s *apply.Statement) error {
	for _, row := range s.Rows {
		q := apply.Query{Procedure: s.Table.Name}
		for _, i := range s.Set {
			q.Args = append(q.Args, apply.Argument{Name: s.Table.Columns[i].Name, Value: row.New.At(i)})
		}
		if _, err := c.queryProcedure(ctx, q); err != nil {
			return err
		}
	}
	return nil
}

// given returns a value for each of the routine's arguments, which is absent if the caller has none.
func (r *routine) given(args []apply.Argument) (trail.Row, error) {
	values := make(trail.Row, len(r.arguments))
	for _, arg := range args {
		i := slices.IndexFunc(r.arguments, func(a argument) bool { return a.in && strings.EqualFold(a.Name, arg.Name) })
		if i < 0 {
			return nil, apply.Errorf(errpolicy.ProcedureMissing, "procedure %s takes no argument %s", r.name, arg.Name)
		}
		values[i] = arg.Value
	}
	return values, nil
}

// queryProcedure takes what comes out as text, which PL/SQL converts by the session's formats.
func (c *conn) queryProcedure(ctx context.Context, q apply.Query) (result apply.Result, err error) {
	if err := c.catchUp(ctx); err != nil {
		return result, err
	}
	r, err := c.routineOf(ctx, q.Procedure)
	if err != nil {
		return result, err
	}
	values, err := r.given(q.Args)
	if err != nil {
		return result, err
	}
	outs := make([]string, len(values))
	block, args, err := c.callBlock(r, values, outs)
	if err != nil {
		return result, err
	}
	stmt, err := c.preparedText(ctx, block)
	if err == nil {
		_, err = exec(ctx, stmt, args)
	}
	for i := 0; err == nil && i < len(outs); i++ {
		if a := &r.arguments[i]; a.out {
			result.Columns = append(result.Columns, trail.Column{Name: a.Name, Kind: a.Kind, Type: a.Type})
			result.Row = append(result.Row, spellOut(&a.Column, outs[i]))
		}
	}
	return result, err
}

// callBlock returns the PL/SQL that calls a routine, and arguments that leave its results in outs.
func (c *conn) callBlock(r *routine, values trail.Row, outs []string) (block string, args []driver.Value, err error) {
	next := func() int { return len(args) + 1 }
	block = "BEGIN "
	var list []string
	for i := range r.arguments {
		a := &r.arguments[i]
		v, err := c.codec.encode(&a.Column, values[i])
		switch {
		case err != nil:
			return "", nil, err
		case a.out:
			if outs[i] = v.Text; a.Kind == trail.KindBytes {
				outs[i] = hex.EncodeToString([]byte(v.Text))
			}
			if placeholder := ":" + strconv.Itoa(next()); a.Name == returnValue && i == 0 {
				block += placeholder + " := "
			} else {
				list = append(list, dialect{}.Quote(a.Name)+" => "+placeholder)
			}
			args = append(args, sql.Out{Dest: &outs[i], In: a.in})
		case values[i].State != trail.Absent:
			list = append(list, dialect{}.Quote(a.Name)+" => "+dialect{}.Value(&a.Column, next))
			args = append(args, scalar(&a.Column, v))
		}
	}
	if r.name.Catalog != "" {
		block += dialect{}.Quote(r.name.Catalog) + "."
	}
	return block + rowsql.Name(dialect{}, r.name) + "(" + strings.Join(list, ", ") + "); END;", args, nil
}

// spellOut respells what PL/SQL has converted to text.
func spellOut(c *apply.Column, text string) trail.Value {
	if text == "" {
		return trail.NullValue()
	}
	switch c.Kind {
	case trail.KindDecimal:
		if d, ok := number.Parse(text); ok {
			text = d.String()
		}
	case trail.KindBytes:
		text = `\x` + strings.ToLower(text)
	case trail.KindTimestamp, trail.KindTimestampTZ:
		if t, err := parseTime(c, text); err == nil {
			text = spellTime(t, c.Kind)
		}
	}
	return trail.Text(text)
}
