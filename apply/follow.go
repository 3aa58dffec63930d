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

// Follower is a Mapper that keeps the target's tables in step with the trail's definitions.
type Follower interface {
	// Follow returns what the target needs before it can take a record's table. Refusals come first.
	Follow(ctx context.Context, rec *trail.Record, target Dictionary) ([]SchemaStep, error)
}

// SchemaObserver is an Observer that hears of each schema step that was made, or given up.
type SchemaObserver interface {
	Followed(message string)
}

// SchemaStep is one difference between a source's table and the target's.
type SchemaStep struct {
	// What names the step, as in "add column c integer to public.t", and tells it from all others.
	What string
	// Change removes the difference, unless there is a Refusal.
	Change  Definition
	Refusal *Error
	// IfEmpty says that the Refusal holds only if this table has rows.
	IfEmpty *Table
	// OnError is DDLERROR.
	OnError func(errpolicy.Code) SchemaRule
}

// SchemaRule is the response to a step that fails.
type SchemaRule struct {
	// Rule's action, Abend, Discard or Ignore, is taken when the retries are spent.
	errpolicy.Rule
	// Retries may be errpolicy.Forever.
	Retries int
	Pause   time.Duration
}

// outdatedError ends a session at a transaction for which the target's schema must change.
type outdatedError struct{ txn *trail.Txn }

func (outdatedError) Error() string { return "the target's schema is behind the trail's" }

// following is what a Run knows of the schema steps that it must not try again.
type following struct {
	follower Follower
	// closed has the steps that were given up, or that the target cannot take further. It changes only while no feed runs.
	closed map[string]bool
}

// newFollowing returns nil for a mapper that follows nothing.
func newFollowing(m Mapper) *following {
	follower, ok := m.(Follower)
	if !ok {
		return nil
	}
	return &following{follower: follower, closed: map[string]bool{}}
}

func (f *following) steps(ctx context.Context, rec *trail.Record, target Dictionary) ([]SchemaStep, error) {
	steps, err := f.follower.Follow(ctx, rec, target)
	if err != nil {
		return nil, fmt.Errorf("compare %s at %s with the target: %w", rec.Table.Name, rec.Pos, err)
	}
	return slices.DeleteFunc(steps, func(s SchemaStep) bool { return f.closed[s.What] }), nil
}

// admit returns an outdatedError if the target must change before a record's table is bound.
func (b *binder) admit(ctx context.Context, rec *trail.Record) error {
	if b.following == nil || b.admitted == rec.Table && rec.Op != trail.OpDefine {
		return nil
	}
	b.admitted = rec.Table
	if _, bound := b.routes[rec.Table]; bound && rec.Op != trail.OpDefine {
		return nil
	}
	return b.borrow(func(conn Conn) error {
		// The binder's own descriptions may be older than something that the user has done.
		target := Dictionary(sharedDictionary{conn, b.tables})
		if rec.Op == trail.OpDefine {
			target = conn
		}
		steps, err := b.following.steps(ctx, rec, target)
		if len(steps) > 0 {
			b.admitted = nil
			return outdatedError{rec.Txn}
		}
		return err
	})
}

// follow makes all the changes that a transaction needs, in one pass over it,
// once all before it is committed. They only add, so the transaction's earlier
// records fit the new schema too, and after a crash only the rest is left to do.
func (s *session) follow(ctx context.Context, conn Conn, txn *trail.Txn) error {
	s.feed.stop()
	if err := s.rewrite(ctx, s.at); err != nil {
		return err
	}
	s.Observer.Progress(Progress{Oldest: txn.Time})
	cursor, err := s.Trail(slices.MaxFunc([]trail.Position{s.at.Position, txn.Start}, trail.Position.Compare))
	if err != nil {
		return err
	}
	defer cursor.Close()
	seen, filled := map[*trail.Table]bool{}, map[trail.Name]bool{}
	var rec trail.Record
	for ctx.Err() == nil {
		switch err := cursor.Next(&rec); {
		case errors.Is(err, trail.ErrEnd) || err == nil && rec.Op == trail.OpCommit:
			return nil
		case err != nil:
			return err
		case rec.Table == nil:
			continue
		}
		if !seen[rec.Table] || rec.Op == trail.OpDefine {
			seen[rec.Table] = true
			if err := s.followTable(ctx, conn, &rec, filled); err != nil {
				return err
			}
		}
		if rec.Op == trail.OpInsert && !filled[rec.Table.Name] {
			filled[rec.Table.Name] = true
		}
	}
	return ctx.Err()
}

// followTable takes the steps for one definition. filled has the source tables that the transaction has given rows so far.
func (s *session) followTable(ctx context.Context, conn Conn, rec *trail.Record, filled map[trail.Name]bool) error {
	made, retries := map[string]bool{}, map[string]int{}
	for {
		// Each step is planned anew, since the user may have mended the table during a retry's pause.
		steps, err := s.following.steps(ctx, rec, conn)
		if err != nil || len(steps) == 0 {
			return err
		}
		step := steps[0]
		if made[step.What] {
			s.following.closed[step.What] = true
			continue
		}
		if filled[rec.Table.Name] {
			step.IfEmpty = nil
		}
		if err = step.take(ctx, conn); err == nil {
			made[step.What] = true
			s.followed("DDL: %s (%s)", step.What, rec.Pos)
			continue
		}
		retries[step.What]++
		if err := s.stepFailed(ctx, rec, step, err, retries[step.What]); err != nil {
			return err
		}
	}
}

func (step *SchemaStep) take(ctx context.Context, conn Conn) error {
	if step.Refusal != nil && step.IfEmpty == nil {
		return step.Refusal
	}
	if t := step.IfEmpty; t != nil {
		err := conn.Scan(ctx, Scan{Table: t, Columns: []int{0}, Limit: 1}, func(trail.Row) error { return step.Refusal })
		if err != nil {
			return err
		}
	}
	return conn.Define(ctx, step.Change)
}

// stepFailed carries out DDLERROR for a step's nth failure. It returns nil if the work goes on.
func (s *session) stepFailed(ctx context.Context, rec *trail.Record, step SchemaStep, cause error, n int) error {
	failure := fmt.Errorf("cannot %s for the definition at %s, CSN %s: %w", step.What, rec.Pos, rec.Txn.CSN, cause)
	err, ok := errors.AsType[*Error](cause)
	if !ok || lost(ctx, cause) {
		return failure
	}
	rule := step.OnError(err.Code)
	// As with REPERROR, DEFAULT covers what is wrong with the change, and not an outage or a missing privilege.
	if class := err.Code.Class; rule.Scope == errpolicy.Default && class != errpolicy.ClassRecord && class != errpolicy.ClassOther {
		return failure
	}
	switch {
	case s.skip:
		rule.Rule = skipped
	case rule.Retries == errpolicy.Forever || n <= rule.Retries:
		return s.pauseStep(ctx, rec, failure, rule.Pause, n)
	case rule.Action == errpolicy.Abend && rule.Origin == "":
		return fmt.Errorf("%w; no DDLERROR rule covers it", failure)
	case rule.Action == errpolicy.Abend:
		return fmt.Errorf("%w; rule at %s", failure, rule.Origin)
	}
	s.following.closed[step.What] = true
	s.followed("DDL: %v; passed over under %s", failure, rule.Origin)
	if rule.Action != errpolicy.Discard || s.Journal == nil {
		return nil
	}
	entry := Discard{
		Role: Diagnostic, Time: time.Now(), Record: rec, Rule: rule.Rule, Err: err,
		Route: &Route{Source: rec.Table, TargetName: step.Change.Table},
	}
	return s.Journal.Append([]Discard{entry})
}

func (s *session) pauseStep(ctx context.Context, rec *trail.Record, failure error, pause time.Duration, n int) error {
	retry := &Failure{Txn: rec.Txn, Err: &Error{Message: failure.Error()}, Rule: errpolicy.Rule{Action: errpolicy.RetryOp}}
	s.Observer.Progress(Progress{Oldest: rec.Txn.Time, Retry: retry, Attempt: n, Until: time.Now().Add(pause)})
	select {
	case <-time.After(pause):
		return nil
	case <-s.Stop:
		return errStopped
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *session) followed(format string, args ...any) {
	if o, ok := s.Observer.(SchemaObserver); ok {
		o.Followed(fmt.Sprintf(format, args...))
	}
}
