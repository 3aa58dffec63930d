package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// store holds the rows that an applier works on. Serial apply's store is the
// database; the planner's is a cache. An *Error is the target's verdict on an
// op, and any other error ends the attempt.
type store interface {
	// start and finish bracket the writes for one record, which stand or fall together.
	start(ctx context.Context, r *route) error
	finish(ctx context.Context, r *route, failure error) error
	// find returns the key, as stored, of the row that an image finds, or nil.
	// A store that cannot know may assume what is expected, and must then prove it.
	find(ctx context.Context, r *route, image trail.Row, expected Verb) (trail.Row, error)
	// holds reports whether a row that was found has the image's values in some columns.
	holds(ctx context.Context, r *route, image trail.Row, columns []int) (bool, error)
	// read returns some columns of a row that was found.
	read(ctx context.Context, r *route, image trail.Row, columns []int) (trail.Row, error)
	write(ctx context.Context, w *write) error
	// querier returns what runs SQLEXEC.
	querier() (Querier, error)
}

// applier makes every decision about a record: collisions, conflicts, then REPERROR.
type applier struct {
	store store
	tally tally
	// condemned are the ops that an earlier attempt found to break a constraint judged at commit.
	condemned map[site]*Error
	// grouped says that the target transaction holds several of the source's,
	// and so locks that may be to blame for an error.
	grouped bool
	// scratch is the write being made. The store copies what it keeps.
	scratch write
}

// applyAll applies ops in order. It returns a *Failure for the first error
// whose rule does not let the transaction go on.
func (a *applier) applyAll(ctx context.Context, ops []op) error {
	for i := 0; i < len(ops); {
		n := 1
		var err error
		if ops[i].rec.Op == trail.OpTruncate {
			for i+n < len(ops) && ops[i+n].joins(&ops[i]) {
				n++
			}
			err = a.truncate(ctx, ops[i:i+n])
		} else {
			err = a.apply(ctx, &ops[i])
		}
		if err != nil {
			return err
		}
		i += n
	}
	return nil
}

func (a *applier) apply(ctx context.Context, o *op) error {
	if err := a.try(ctx, o, o.route, nil); err != nil {
		return a.handle(ctx, o, err)
	}
	return nil
}

// try applies an op through a route, wholly or not at all. cause is set for an exceptions map.
func (a *applier) try(ctx context.Context, o *op, r *route, cause *Error) error {
	if err := a.store.start(ctx, r); err != nil {
		return err
	}
	mark := a.tally.mark()
	changes, err := o.changes, o.err
	if r.Queries || cause != nil {
		changes, err = a.transform(ctx, o, r, cause)
	}
	if err == nil && len(changes) == 0 {
		a.tally.count(r, filtered)
	}
	for i := 0; i < len(changes) && err == nil; i++ {
		err = a.change(ctx, o, r, &changes[i])
	}
	if err != nil {
		a.tally.cutBack(mark)
	}
	return a.store.finish(ctx, r, err)
}

func (a *applier) transform(ctx context.Context, o *op, r *route, cause *Error) ([]Change, error) {
	env := Env{LastError: cause}
	if r.Queries {
		var err error
		if env.DB, err = a.store.querier(); err != nil {
			return nil, err
		}
	}
	changes, err := r.transform(ctx, nil, o.rec, env)
	if cause == nil {
		o.changes = changes
	}
	if _, isVerdict := errors.AsType[*Error](err); err != nil && !isVerdict {
		err = fmt.Errorf("map %s at %s: %w", o.rec.Table.Name, o.rec.Pos, err)
	}
	return changes, err
}

// truncate empties the tables of consecutive truncates with one statement, as foreign keys demand.
func (a *applier) truncate(ctx context.Context, ops []op) error {
	var joined []*op
	var tables []*Table
	for i := range ops {
		o := &ops[i]
		if o.err != nil || o.route.Queries || len(o.changes) != 1 || o.changes[0].Op != trail.OpTruncate {
			if err := a.apply(ctx, o); err != nil {
				return err
			}
			continue
		}
		joined = append(joined, o)
		if !slices.Contains(tables, o.route.Target) {
			tables = append(tables, o.route.Target)
		}
	}
	if len(joined) == 0 {
		return nil
	}
	r := joined[0].route
	if err := a.store.start(ctx, r); err != nil {
		return err
	}
	failure := a.store.finish(ctx, r, a.store.write(ctx, &write{verb: Truncate, route: r, cause: joined[0], tables: tables}))
	for _, o := range joined {
		if failure == nil {
			a.tally.count(o.route, truncated)
		} else if err := a.handle(ctx, o, failure); err != nil {
			return err
		}
	}
	return nil
}

// handle asks the rules about an op's error, and carries out a record-level action.
func (a *applier) handle(ctx context.Context, o *op, failure error) error {
	var rule errpolicy.Rule
	err, ok := failure.(*Error) //nolint:errorlint // the common case, without reflection
	if ok {
		rule = o.route.decide(o.rec.Op, err.Code)
	} else if unsettled, ok := errors.AsType[discardedConflict](failure); ok {
		err, rule = unsettled.err, errpolicy.Rule{Action: errpolicy.Discard, Origin: o.route.Origin}
	} else if err, ok = errors.AsType[*Error](failure); ok {
		rule = o.route.decide(o.rec.Op, err.Code)
	} else {
		return failure
	}
	if a.grouped && err.Code.Class != errpolicy.ClassRecord {
		return o.failure(err, rule)
	}
	switch rule.Action {
	case errpolicy.Ignore:
		a.tally.count(o.route, ignored)
	case errpolicy.Discard:
		a.tally.count(o.route, discarded)
		a.tally.discards = append(a.tally.discards, o.discard(Replayable, err, rule))
	case errpolicy.Exception:
		if err := a.except(ctx, o, err, rule); err != nil {
			return err
		}
	default:
		return o.failure(err, rule)
	}
	a.tally.countRule(o.route, err, rule.Action)
	return nil
}

// except sends an op through its exceptions map. If that fails, cairn abends.
func (a *applier) except(ctx context.Context, o *op, cause *Error, rule errpolicy.Rule) error {
	abend := rule
	abend.Action = errpolicy.Abend
	r := o.route.exceptions
	if r == nil {
		f := o.failure(cause, abend)
		f.Why = fmt.Sprintf("%s needs an exceptions map for the MAP at %s", rule.Action, o.route.Origin)
		return f
	}
	failure := a.try(ctx, o, r, cause)
	if err, ok := errors.AsType[*Error](failure); ok {
		if err.Code.Class != errpolicy.ClassRecord {
			return o.failure(err, errpolicy.Policy(nil).Decide(errpolicy.Case{Code: err.Code}))
		}
		f := o.failure(cause, abend)
		f.Why = fmt.Sprintf("its exceptions map to %s failed too: %s", r.TargetName, err)
		return f
	}
	a.tally.count(o.route, excepted)
	return failure
}

// setAside carries out TRANSDISCARD or TRANSEXCEPTION on a span whose ops have been undone.
// The verdict of a skipped transaction has no error. partial says that earlier parts of it are committed.
func (a *applier) setAside(ctx context.Context, b *batch, s *span, verdict *Failure, partial bool) error {
	note := func(d Discard) {
		d.Whole, d.Partial = true, partial
		a.tally.discards = append(a.tally.discards, d)
	}
	for i := s.lo; i < s.hi; i++ {
		o := &b.ops[i]
		if verdict.Rule.Action == errpolicy.TransException {
			if err := a.except(ctx, o, verdict.Err, verdict.Rule); err != nil {
				return verdict.explain(err)
			}
			continue
		}
		role := Replayable
		if o.err == nil && len(o.changes) == 0 && !o.route.Queries {
			role = Context
		}
		a.tally.count(o.route, discarded)
		note(o.discard(role, verdict.Err, verdict.Rule))
	}
	if s.commit != nil && verdict.Rule.Action == errpolicy.TransDiscard {
		note(Discard{Role: Context, Time: time.Now(), Record: s.commit, Err: verdict.Err, Rule: verdict.Rule})
	}
	return nil
}

// explain makes the abend of a transaction's exceptions name the record whose error set it aside.
func (f *Failure) explain(err error) error {
	abend, ok := errors.AsType[*Failure](err)
	if !ok || abend.Err != f.Err {
		return err
	}
	named := *f
	named.Rule, named.Why = abend.Rule, abend.Why
	return &named
}

// noteVerdict counts the error that sets a transaction aside, and notes its record.
func (a *applier) noteVerdict(verdict *Failure) {
	if verdict.route != nil {
		a.tally.countRule(verdict.route, verdict.Err, verdict.Rule.Action)
	}
	if verdict.Record != nil {
		a.tally.discards = append(a.tally.discards, verdict.diagnostic())
	}
}

func (o *op) discard(role Role, err *Error, rule errpolicy.Rule) Discard {
	return Discard{
		Role: role, Time: time.Now(), Record: o.rec, Route: o.route.Route, Changes: o.changes, Err: err, Rule: rule,
		place: o.route.routePlace, mapErr: o.err,
	}
}

func (o *op) failure(err *Error, rule errpolicy.Rule) *Failure {
	f := &Failure{
		Err: err, Rule: rule, Txn: o.rec.Txn, Record: o.rec, Route: o.route.Route, Key: o.route.showKey(o.changes),
		route: o.route, changes: o.changes,
	}
	if rule.Action == errpolicy.Abend && o.route.Exceptions == nil && o.route.Policy.Decide(
		errpolicy.Case{Code: err.Code, HasExceptions: true}).Action == errpolicy.Exception {
		f.Why = fmt.Sprintf("the MAP at %s has no exceptions map", o.route.Origin)
	}
	return f
}

func (f *Failure) diagnostic() Discard {
	return Discard{
		Role: Diagnostic, Time: time.Now(), Record: f.Record, Route: f.Route, Changes: f.changes, Err: f.Err, Rule: f.Rule,
	}
}

// setsAside reports whether the failure's rule sets the whole transaction aside.
func (f *Failure) setsAside() bool {
	return f.Rule.Action == errpolicy.TransDiscard || f.Rule.Action == errpolicy.TransException
}
