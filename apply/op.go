package apply

import (
	"time"

	"github.com/cairn-cdc/cairn/trail"
)

// op is one record on one route.
type op struct {
	rec   *trail.Record
	route *route
	// changes and err are the mapping's result. A route that Queries has neither until its turn.
	changes []Change
	err     error
}

// site names an op in a way that outlasts rereading the trail.
type site struct {
	pos trail.Position
	fan int
}

func (o *op) site() site { return site{o.rec.Pos, o.route.fan} }

// joins reports whether o and the op before it are truncates that must be one statement.
func (o *op) joins(previous *op) bool {
	return o.rec.Op == trail.OpTruncate && previous.rec.Op == trail.OpTruncate && o.rec.Txn == previous.rec.Txn
}

// span is a source transaction, a piece of one, or a heartbeat.
type span struct {
	txn *trail.Txn
	// ops are batch.ops[lo:hi].
	lo, hi  int
	records int
	// commit is nil unless the span ends its transaction.
	commit *trail.Record
	end    trail.Position
	// resumed says that the transaction began before the span.
	resumed   bool
	heartbeat bool
	// duplicate says that the transaction is passed over, and has no ops.
	duplicate bool
}

// batch is a run of the trail: whole transactions, or one piece of a single one.
type batch struct {
	trail trail.ID
	spans []span
	ops   []op
	// more says that the last span's transaction goes on in the next batch.
	// split says that MAXTRANSOPS asks for a commit here all the same.
	more, split bool
	// full says that the batch was closed by its size: there is a backlog.
	full bool
	// mapErrors says that some op failed to map, perhaps through an outdated schema.
	mapErrors bool
	// due is set on a batch with no spans, which only announces that the
	// transaction committed at held is deferred until then.
	due, held time.Time
}

// slice returns the batch of spans[lo:hi].
func (b *batch) slice(lo, hi int) *batch {
	part := *b
	part.spans = b.spans[lo:hi]
	return &part
}

// bounds returns the range of ops that the batch's spans cover.
func (b *batch) bounds() (lo, hi int) { return b.spans[0].lo, b.spans[len(b.spans)-1].hi }

// piece reports whether the batch holds only part of a transaction.
func (b *batch) piece() bool { return b.more || b.spans[0].resumed }

// spanAt returns the index of the span that holds a position.
func (b *batch) spanAt(pos trail.Position) int {
	for i := range b.spans {
		if pos.Compare(b.spans[i].end) < 0 {
			return i
		}
	}
	return len(b.spans) - 1
}

// middle returns a place to cut ops[lo:hi] in two, or lo if there is none.
func (b *batch) middle(lo, hi int) int {
	mid := (lo + hi) / 2
	for mid > lo && b.ops[mid].joins(&b.ops[mid-1]) {
		mid--
	}
	return mid
}
