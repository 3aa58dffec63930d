package apply

import (
	"cmp"
	"context"
	"errors"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// direct is the store of serial apply: each step goes straight to the database.
type direct struct {
	tx *transaction
	// saved says that the current record has a savepoint.
	saved bool
}

func (d *direct) start(ctx context.Context, r *route) error {
	// A failure that ends the transaction needs no savepoint.
	if d.saved = r.lenient; d.saved {
		return d.tx.savepoint(ctx)
	}
	return nil
}

func (d *direct) finish(ctx context.Context, _ *route, failure error) error {
	switch {
	case !d.saved || lost(ctx, failure):
		return failure
	case failure == nil:
		return bookkeeping(d.tx.release(ctx))
	default:
		return cmp.Or(bookkeeping(d.tx.undo(ctx)), failure)
	}
}

func (d *direct) fetch(ctx context.Context, r *route, image trail.Row, guard, columns []int) (trail.Row, error) {
	l := r.lookup(image, guard, columns)
	l.Keys, l.Lock = []trail.Row{image}, r.Conflicts != nil
	rows, err := d.tx.conn.Fetch(ctx, l)
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}

func (d *direct) find(ctx context.Context, r *route, image trail.Row, _ Verb) (trail.Row, error) {
	return d.fetch(ctx, r, image, nil, r.Key)
}

func (d *direct) holds(ctx context.Context, r *route, image trail.Row, columns []int) (bool, error) {
	row, err := d.fetch(ctx, r, image, columns, nil)
	return row != nil, err
}

func (d *direct) read(ctx context.Context, r *route, image trail.Row, columns []int) (trail.Row, error) {
	return d.fetch(ctx, r, image, nil, columns)
}

func (d *direct) write(ctx context.Context, w *write) error {
	_, err := d.tx.write(ctx, []Statement{w.statement()})
	if errors.Is(err, ErrMismatch) {
		return errRowMissing
	}
	return err
}

func (d *direct) querier() (Querier, error) { return d, nil }

// Query runs SQLEXEC under a savepoint, so that the mapping may ignore its failure.
func (d *direct) Query(ctx context.Context, q Query) (Result, error) {
	if err := d.tx.savepoint(ctx); err != nil {
		return Result{}, err
	}
	result, err := d.tx.conn.Query(ctx, q)
	switch {
	case lost(ctx, err):
		return result, err
	case err != nil:
		return result, cmp.Or(d.tx.undo(ctx), err)
	default:
		return result, d.tx.release(ctx)
	}
}

// lost reports whether an error leaves nothing to do on its connection.
func lost(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || ClassOf(err) == errpolicy.ClassConnection || errors.Is(err, ErrFenced))
}

// bookkeeping turns the failure of a savepoint into a lost connection: the
// transaction's state is unknown, and no rule may take the error for a record's.
func bookkeeping(err error) error {
	if err == nil || ClassOf(err) == errpolicy.ClassConnection {
		return err
	}
	return Errorf(errpolicy.ConnectionLost, "the transaction cannot go on: %v", err)
}
