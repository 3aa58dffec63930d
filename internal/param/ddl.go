package param

import (
	"slices"
	"time"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// DDLOp is what following a definition would do to a mapped table.
type DDLOp string

// The two things that cairn ever does to a table.
const (
	DDLCreate DDLOp = "CREATE"
	DDLAlter  DDLOp = "ALTER"
)

// DDL is the DDL statement and the DDLERROR statements.
type DDL struct {
	// Pos has no line if the file has no DDL statement.
	Pos Pos
	// Errors is in file order.
	Errors []DDLError
	filter ddlFilter
}

// Follows says whether the target is to follow a change to a mapped source table.
func (d DDL) Follows(op DDLOp, source trail.Name) bool {
	return d.Pos.Line != 0 && d.filter.covers(op, source)
}

// OnError returns the DDLERROR rule for a failed change: the last that names
// the error, else the last DEFAULT, else one that abends.
func (d DDL) OnError(code errpolicy.Code, op DDLOp, source trail.Name) DDLError {
	for _, scopes := range [][]errpolicy.Scope{{errpolicy.ByNumber, errpolicy.BySQLState}, {errpolicy.Default}} {
		for _, e := range slices.Backward(d.Errors) {
			named := e.Rule.Scope == errpolicy.Default || e.Rule.Names(code)
			if slices.Contains(scopes, e.Rule.Scope) && named && e.filter.covers(op, source) {
				return e
			}
		}
	}
	return DDLError{}
}

// DDLError is one DDLERROR.
type DDLError struct {
	// Rule's Action is Abend, Discard or Ignore. It is taken once the retries are spent.
	Rule errpolicy.Rule
	// Retries is RETRYOP's MAXRETRIES: 0 without RETRYOP, errpolicy.Forever without a limit.
	Retries int
	Delay   time.Duration
	filter  ddlFilter
}

// ddlFilter is a list of INCLUDE and EXCLUDE clauses. The empty one covers everything.
type ddlFilter []ddlClause

type ddlClause struct {
	exclude bool
	// elsewhere says that the clause is about something other than mapped tables.
	elsewhere bool
	op        DDLOp
	name      *Pattern
}

func (f ddlFilter) covers(op DDLOp, source trail.Name) bool {
	included := !slices.ContainsFunc(f, func(c ddlClause) bool { return !c.exclude })
	for _, c := range f {
		if c.elsewhere || c.op != "" && c.op != op || c.name != nil && !c.name.Match(source) {
			continue
		}
		if c.exclude {
			return false
		}
		included = true
	}
	return included
}
