package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// settle applies a batch on one connection, whatever errors it holds. Record-level
// rules act inside the attempt. Anything that concerns a whole transaction
// splits the batch, until that transaction stands alone.
func (s *session) settle(ctx context.Context, b *batch) error {
	n := len(b.spans)
	if n == 0 {
		return nil
	}
	select {
	case <-s.stopBetween():
		return errStopped
	default:
	}
	s.Observer.Progress(b.progress())
	if n == 1 {
		return s.alone(ctx, b)
	}
	// The batch is cut before and after spans[at].
	var at int
	if !s.skip {
		err := s.attempt(ctx, b, &trial{})
		if err == nil || lost(ctx, err) {
			return err
		}
		at = b.culprit(err)
	} else if at = slices.IndexFunc(b.spans, func(s span) bool { return !s.heartbeat && !s.duplicate }); at < 0 {
		return s.attempt(ctx, b, &trial{})
	}
	// Halving the rest keeps a batch full of such errors from being planned once for each.
	rest := (at + 1 + n) / 2
	for _, cut := range [][2]int{{0, at}, {at, at + 1}, {at + 1, rest}, {rest, n}} {
		if err := s.settle(ctx, b.slice(cut[0], cut[1])); err != nil {
			return err
		}
	}
	return nil
}

// culprit returns the index of the span that an error points to, or else of the middle one.
func (b *batch) culprit(err error) int {
	if f, ok := errors.AsType[*Failure](err); ok && f.Record != nil {
		return b.spanAt(f.Record.Pos)
	}
	if v, ok := errors.AsType[*violation](err); ok && len(v.culprits) > 0 {
		return b.spanAt(slices.MinFunc(slices.Collect(maps.Keys(v.culprits)), site.compare).pos)
	}
	return len(b.spans) / 2
}

// trial is what the attempts at one transaction have found out.
type trial struct {
	// verdict, once set, is the failure for which the transaction is set aside.
	verdict *Failure
	// tracing says that a constraint was found broken at commit, so that each write must have one cause.
	tracing   bool
	condemned map[site]*Error
	// routes are those that the transaction uses, whose rules decide an error at commit.
	routes []*route
	// retries counts the retries of the transaction, or under RETRYOP of the op at retried.
	retries int
	retried site
}

// skipped is the rule of a transaction that the user skips.
var skipped = errpolicy.Rule{Action: errpolicy.TransDiscard, Origin: "--skip-transaction"}

// alone applies one source transaction, and carries out the rules that concern the whole of it.
func (s *session) alone(ctx context.Context, b *batch) error {
	var tr trial
	first := b.spans[0]
	if s.skip && !first.heartbeat && !first.duplicate {
		tr.verdict = &Failure{Txn: first.txn, Rule: skipped}
	}
	for {
		err := s.attempt(ctx, b, &tr)
		if err == nil {
			s.skip = s.skip && tr.verdict == nil
			return nil
		}
		if lost(ctx, err) {
			return err
		}
		// An outdated route must not be what a rule decides on.
		if err := s.checkSchema(ctx); err != nil {
			return err
		}
		if !tr.trace(err) {
			if err := s.decide(ctx, &tr, tr.failure(s, first.txn, err)); err != nil {
				return err
			}
		}
		if b.more {
			s.reread(ctx)
			if b, err = s.nextPiece(ctx); err != nil {
				return err
			}
		}
	}
}

// trace condemns the ops that broke a constraint at commit, and reports whether that calls for another attempt.
func (tr *trial) trace(err error) bool {
	v, ok := errors.AsType[*violation](err)
	if !ok || tr.verdict != nil {
		return false
	}
	if !tr.tracing {
		tr.tracing, tr.condemned = true, map[site]*Error{}
		return true
	}
	known := len(tr.condemned)
	for at, err := range v.culprits {
		if tr.condemned[at] == nil {
			tr.condemned[at] = err
		}
	}
	return len(tr.condemned) > known
}

// failure finds the rule for an attempt's error. It returns a *Failure unless the error is not the target's.
func (tr *trial) failure(s *session, txn *trail.Txn, cause error) error {
	if f, ok := errors.AsType[*Failure](cause); ok {
		return f
	}
	err, ok := errors.AsType[*Error](cause)
	if !ok {
		return fmt.Errorf("apply the transaction at %s: %w", txn.Start, cause)
	}
	decide := func(p errpolicy.Policy) errpolicy.Rule {
		return p.Decide(errpolicy.Case{Code: err.Code, HasExceptions: true})
	}
	f := &Failure{Err: err, Txn: txn, Rule: decide(nil)}
	if _, keeping := errors.AsType[discardError](cause); keeping || tr.verdict != nil {
		f.Why = "this happened while discards, exceptions or the checkpoint were being written"
		return f
	}
	if len(tr.routes) == 0 {
		f.Rule = decide(s.Policy)
	}
	for _, r := range tr.routes {
		if rule := decide(r.Policy); f.route == nil || rule.Action >= errpolicy.RetryOp && f.Rule.Action < errpolicy.RetryOp {
			f.Rule, f.route = rule, r
		}
	}
	if action := f.Rule.Action; action > errpolicy.Abend && action < errpolicy.RetryOp {
		f.Rule.Action = errpolicy.Abend
		f.Why = fmt.Sprintf("%s needs a record, and an error at commit has none: use TRANSDISCARD or TRANSEXCEPTION", action)
	}
	return f
}

// decide carries out a failure's rule. It returns nil if the transaction is to be attempted again.
func (s *session) decide(ctx context.Context, tr *trial, cause error) error {
	f, ok := errors.AsType[*Failure](cause)
	switch {
	case !ok:
		return cause
	case f.setsAside():
		tr.verdict, tr.condemned = f, nil
		return nil
	case f.Rule.Action != errpolicy.RetryOp && f.Rule.Action != errpolicy.TransAbort:
		return s.fail(ctx, f)
	}
	// RETRYOP too rolls back while it waits: held locks would keep the user from mending the fault.
	if f.Rule.Action == errpolicy.RetryOp && f.Record != nil {
		if at := (site{f.Record.Pos, f.route.fan}); at != tr.retried {
			tr.retried, tr.retries = at, 0
		}
	}
	tr.retries++
	wait, allowed := f.Rule.Wait(tr.retries)
	if !allowed {
		f.Why = fmt.Sprintf("%s gave up after %d retries", f.Rule.Action, tr.retries-1)
		f.Rule.Action = errpolicy.Abend
		return s.fail(ctx, f)
	}
	tr.tracing, tr.condemned = false, nil
	s.Observer.Progress(Progress{Oldest: f.Txn.Time, Retry: f, Attempt: tr.retries, Until: time.Now().Add(wait)})
	select {
	case <-time.After(wait):
		return s.checkSchema(ctx)
	case <-s.Stop:
		return errStopped
	case <-ctx.Done():
		return ctx.Err()
	}
}

// nextPiece returns the next batch of a transaction that comes in pieces.
func (s *session) nextPiece(ctx context.Context) (*batch, error) {
	select {
	case b, ok := <-s.feed.batches:
		if ok {
			return b, nil
		}
		if s.feed.err == nil {
			return nil, errStopped
		}
		return nil, s.feed.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
