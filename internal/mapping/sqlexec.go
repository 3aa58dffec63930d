package mapping

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/mapping/expr"
	"github.com/cairn-cdc/cairn/internal/mapping/value"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// call is a MAP's SQLEXEC.
type call struct {
	param.SQLExec
	// query lacks only its Args, for each of which order has the index among Params.
	query  apply.Query
	order  []int
	report func(message string)

	mu sync.Mutex
	// kept is the result that EXEC ONCE or TRANSACTION reuses, if it is not nil.
	kept *keptResult
	// warned says that an error under ERROR IGNORE has been reported.
	warned bool
}

type keptResult struct {
	apply.Result
	// txn and record are where it was obtained.
	txn, record trail.Position
}

// boundCall is a call with its parameters compiled for one table.
type boundCall struct {
	*call
	params []*expr.Expr
}

// prepareCalls returns a MAP's calls in the order in which they run.
func prepareCalls(statement *param.Map, report func(string)) ([]*call, param.Problems) {
	var early, late []*call
	var problems param.Problems
	for _, s := range statement.SQL {
		c := &call{SQLExec: s, report: report}
		if s.Procedure.Table.Name != "" {
			c.query.Procedure = spelling(s.Procedure)
			for i := range s.Params {
				c.order = append(c.order, i)
			}
		} else if err := c.cutQuery(); err != nil {
			problems = append(problems, param.Problem{Pos: s.Pos, Message: fmt.Sprintf("SQLEXEC %s: %v", s.ID, err)})
		}
		if s.BeforeFilter {
			early = append(early, c)
		} else {
			late = append(late, c)
		}
	}
	return append(early, late...), problems
}

// runCalls runs some of the calls, each of which may use the results of those before it.
func (s *steps) runCalls(ctx context.Context, f *expr.Frame, db apply.Querier, from, to int) error {
	var raised error
	for i := from; i < to; i++ {
		c := s.calls[i]
		if op := f.Record.Op; !c.Ops.Has(op) && op != trail.OpCall {
			continue
		}
		var err error
		if f.Results[i], err = c.run(ctx, f, db); err == nil {
			continue
		}
		if c.OnError != param.SQLRaise || !isOwnFault(err) {
			return err
		}
		if raised == nil {
			raised = err
		}
	}
	return raised
}

// rerun brings the results into line with an update's before image, running the calls whose parameters differ there.
func (s *steps) rerun(ctx context.Context, f *expr.Frame, db apply.Querier) error {
	old := expr.Frame{
		Record: f.Record, Row: f.Record.Before, Rest: f.Record.After, Old: true,
		Key: f.Key, LastError: f.LastError, Results: slices.Clone(f.Results),
	}
	for i, c := range s.calls {
		was, _ := c.arguments(&old) // running the call reports what is wrong with them
		is, _ := c.arguments(f)
		if !c.DBOp && !slices.Equal(was, is) {
			if err := s.runCalls(ctx, &old, db, i, i+1); err != nil {
				return err
			}
		}
	}
	f.Results = old.Results
	return nil
}

// arguments evaluates the parameters. A missing one is left absent.
func (c boundCall) arguments(f *expr.Frame) ([]apply.Argument, error) {
	args := make([]apply.Argument, len(c.order))
	for i, p := range c.order {
		args[i].Name = c.Params[p].Name.Name
		switch v := c.params[p].Eval(f); v.State() {
		case value.Present:
			text, _ := v.Spell(&f.Arena, trail.KindUnknown)
			args[i].Value = trail.Text(text)
		case value.Null:
			args[i].Value = trail.NullValue()
		case value.Invalid:
			n, reason := v.Fault()
			return nil, recordError(n, "parameter %s of SQLEXEC %s: %s", args[i].Name, c.ID, reason)
		}
	}
	return args, nil
}

func (c boundCall) run(ctx context.Context, f *expr.Frame, db apply.Querier) (apply.Result, error) {
	if result, ok := c.recall(f.Record); ok {
		return result, nil
	}
	q := c.query
	var err error
	if q.Args, err = c.arguments(f); err != nil {
		return apply.Result{}, err
	}
	complete := true
	for i, arg := range q.Args {
		if arg.Value.State == trail.Absent {
			q.Args[i].Value, complete = trail.NullValue(), false
		}
	}
	if !complete && c.ParamsRequired {
		return apply.Result{}, nil
	}
	if db == nil {
		return apply.Result{}, fmt.Errorf("SQLEXEC %s at %s needs a connection to the target", c.ID, c.Pos.Origin())
	}
	result, err := db.Query(ctx, q)
	if e, ok := errors.AsType[*apply.Error](err); ok && e.Code.Number == errpolicy.InvalidNumber && c.dropZeroFractions(f, q.Args) {
		result, err = db.Query(ctx, q)
	}
	if err != nil {
		return apply.Result{}, c.failed(f.Record, err)
	}
	if !complete {
		return apply.Result{}, nil // what came of an absent column must not reach the target as a value
	}
	c.remember(f.Record, result)
	return result, nil
}

// dropZeroFractions respells 10.0, which PostgreSQL does not take for an integer, as 10. It reports whether there was any.
func (c boundCall) dropZeroFractions(f *expr.Frame, args []apply.Argument) bool {
	var dropped bool
	for i, p := range c.order {
		v := c.params[p].Eval(f)
		if n, whole := v.Whole(); whole && !isText(v.Kind()) && strings.Contains(args[i].Value.Text, ".") {
			args[i].Value, dropped = trail.Text(strconv.FormatInt(n, 10)), true
		}
	}
	return dropped
}

// recall returns the kept result if it holds for the record. One that was
// obtained at or after the record belongs to work that has been rolled back.
func (c *call) recall(rec *trail.Record) (apply.Result, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	k := c.kept
	if k == nil || rec.Pos.Compare(k.record) <= 0 || c.Exec == param.ExecTransaction && k.txn != rec.Txn.Start {
		return apply.Result{}, false
	}
	return k.Result, true
}

func (c *call) remember(rec *trail.Record, result apply.Result) {
	if c.Exec == param.ExecOnce || c.Exec == param.ExecTransaction {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.kept = &keptResult{result, rec.Txn.Start, rec.Pos}
	}
}

// isOwnFault reports whether an error is about the SQL or its data. No ERROR option hides an outage or a missing privilege.
func isOwnFault(err error) bool {
	e, ok := errors.AsType[*apply.Error](err)
	return ok && (e.Code.Class == errpolicy.ClassRecord || e.Code.Class == errpolicy.ClassOther)
}

// neverRuns are the errors of SQL that is wrong whatever the record holds.
var neverRuns = []errpolicy.Number{errpolicy.Syntax, errpolicy.TableMissing, errpolicy.ColumnMissing, errpolicy.ProcedureMissing}

// failed obeys the ERROR option.
func (c *call) failed(rec *trail.Record, err error) error {
	e, ok := errors.AsType[*apply.Error](err)
	if !ok || !isOwnFault(err) {
		return err
	}
	named := &apply.Error{Code: e.Code, Message: fmt.Sprintf("SQLEXEC %s at %s: %s", c.ID, c.Pos.Origin(), e.Message)}
	switch c.OnError {
	case param.SQLUnstated:
		if slices.Contains(neverRuns, e.Code.Number) {
			return named
		}
	case param.SQLRaise, param.SQLFinal:
		return named
	case param.SQLFatal:
		// The chain is cut, since REPERROR would take an *apply.Error in it.
		return fmt.Errorf("%s, on the record at %s; it has ERROR FATAL", named.Error(), rec.Pos)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.report != nil && (c.OnError == param.SQLReport || !c.warned) {
		c.report(fmt.Sprintf("%v, on the record at %s; its results count as missing", named, rec.Pos))
	}
	c.warned = true
	return nil
}
