package apply

import "context"

// upcoming is the next piece of a transaction, or why there is none.
type upcoming struct {
	batch *batch
	err   error
	// plan is nil if the piece could not be planned ahead.
	plan *readyPlan
}

// writeAndLookAhead runs statements of a batch. If its transaction goes on in
// the same attempt, the next piece is planned while the database works.
func (a *attempt) writeAndLookAhead(ctx context.Context, b *batch, statements []Statement) error {
	if b.more && !b.split && a.ahead == nil {
		next := make(chan *upcoming)
		go func() { next <- a.lookAhead(ctx) }()
		defer func() { a.ahead = <-next }()
	}
	if failed, err := a.tx.write(ctx, statements); err != nil {
		return statementError{err, statements[failed].Table}
	}
	return nil
}

// lookAhead takes the next piece, and plans it unless that would look up rows
// which this one may change. Any other plan proves all that it assumes, so it
// stays right whatever becomes of this piece.
func (a *attempt) lookAhead(ctx context.Context) *upcoming {
	next := &upcoming{}
	next.batch, next.err = a.nextPiece(ctx)
	if next.err == nil && !a.habits.wary() {
		lo, hi := next.batch.bounds()
		next.plan, _ = a.plan(ctx, next.batch, lo, hi, a.binder.borrow)
	}
	return next
}

// takePiece moves on to the transaction's next piece.
func (a *attempt) takePiece(ctx context.Context) (*batch, error) {
	next := a.ahead
	if next == nil {
		next = &upcoming{}
		next.batch, next.err = a.nextPiece(ctx)
	}
	a.ahead, a.ready = nil, next.plan
	return next.batch, next.err
}
