package apply

import (
	"context"
	"encoding/json"
	"time"

	"github.com/cairn-cdc/cairn/trail"
)

// The columns of cairn_checkpoint. A commit writes those from checkpointSeqno on.
const (
	checkpointFormat = iota + 1
	checkpointReplays
	checkpointEpoch
	checkpointSeqno
	checkpointRBA
	checkpointTrail
	checkpointCSN
	checkpointXIDs
	checkpointTime
	checkpointRewound
	checkpointHeartbeat
	checkpointLastDiscard
	checkpointUpdated
	checkpointWidth
)

var checkpointColumns = [checkpointWidth]trail.Column{
	ledgerGroup:           ledgerGroupColumn,
	checkpointFormat:      ledgerNumberColumn("format_version"),
	checkpointReplays:     ledgerNumberColumn("replay_commits"),
	checkpointEpoch:       ledgerNumberColumn("epoch"),
	checkpointSeqno:       ledgerNumberColumn("seqno"),
	checkpointRBA:         ledgerNumberColumn("rba"),
	checkpointTrail:       ledgerTextColumn("trail_id", ledgerLineSize),
	checkpointCSN:         ledgerTextColumn("csn", ledgerWordSize),
	checkpointXIDs:        ledgerLongColumn("xids"),
	checkpointTime:        ledgerTimeColumn("commit_time"),
	checkpointRewound:     ledgerNumberColumn("rewound"),
	checkpointHeartbeat:   ledgerNumberColumn("has_heartbeats"),
	checkpointLastDiscard: ledgerNumberColumn("last_discard"),
	checkpointUpdated:     ledgerTimeColumn("updated_at"),
}

var (
	checkpointMoves = ledgerSpan(checkpointSeqno, checkpointWidth)
	checkpointFence = Where{
		Match: ledgerByGroup.Match, Guard: []int{checkpointEpoch, checkpointSeqno, checkpointRBA}, Unique: true,
	}
)

// Checkpoint returns the group's committed place, or ErrNoCheckpoint. It takes
// no lock, so it is for showing; Acquire returns the one to apply from.
func (l *Ledger) Checkpoint(ctx context.Context) (Checkpoint, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	at, err := l.readProgress(ctx, l.conn)
	return at.Checkpoint, err
}

// groupProgress is the whole of a checkpoint's row.
type groupProgress struct {
	Checkpoint
	// replays counts the commits that have applied discards, so that one replay notices another.
	replays int64
}

func (l *Ledger) readProgress(ctx context.Context, r Reader) (groupProgress, error) {
	return l.fetchProgress(ctx, r, l.lookup(l.checkpoints, checkpointWidth))
}

// lockProgress waits for any commit in flight, and keeps further ones out until r's transaction ends.
func (l *Ledger) lockProgress(ctx context.Context, r Reader) (groupProgress, error) {
	lookup := l.lookup(l.checkpoints, checkpointWidth)
	lookup.Lock = true
	return l.fetchProgress(ctx, r, lookup)
}

func (l *Ledger) fetchProgress(ctx context.Context, r Reader, lookup Lookup) (groupProgress, error) {
	found, err := ledgerFetch(ctx, r, lookup)
	if err != nil {
		return groupProgress{}, err
	}
	p := ledgerParser{table: l.checkpoints, row: found}
	p.format(checkpointFormat)
	c := Checkpoint{
		Trail:       trail.ID(p.text(checkpointTrail)),
		Position:    p.position(checkpointSeqno, checkpointRBA),
		Epoch:       p.number(checkpointEpoch),
		CSN:         trail.CSN(p.text(checkpointCSN)),
		Rewound:     p.flag(checkpointRewound),
		Time:        p.time(checkpointTime),
		Heartbeat:   p.flag(checkpointHeartbeat),
		LastDiscard: p.number(checkpointLastDiscard),
	}
	if xids := p.text(checkpointXIDs); xids != "" {
		p.check(checkpointXIDs, json.Unmarshal([]byte(xids), &c.XIDs))
	}
	at := groupProgress{Checkpoint: c, replays: p.number(checkpointReplays)}
	return at, p.err
}

// countReplays returns the update that sets the count of replay commits.
func (l *Ledger) countReplays(n int64) Statement {
	r := trail.Row{ledgerGroup: l.group, checkpointReplays: ledgerNumber(n)}
	return Statement{
		Verb: Update, Table: l.checkpoints, Set: []int{checkpointReplays}, Where: ledgerByGroup, Rows: []Write{{Old: r, New: r}},
	}
}

func (l *Ledger) checkpointRow(c Checkpoint) trail.Row {
	var xids []byte
	if len(c.XIDs) > 0 {
		xids, _ = json.Marshal(c.XIDs) // strings always encode
	}
	return trail.Row{
		ledgerGroup:           l.group,
		checkpointFormat:      ledgerNumber(ledgerFormat),
		checkpointReplays:     ledgerNumber(0),
		checkpointEpoch:       ledgerNumber(c.Epoch),
		checkpointSeqno:       ledgerNumber(c.Position.Seqno),
		checkpointRBA:         ledgerNumber(c.Position.RBA),
		checkpointTrail:       ledgerText(string(c.Trail)),
		checkpointCSN:         ledgerText(string(c.CSN)),
		checkpointXIDs:        ledgerText(string(xids)),
		checkpointTime:        ledgerTime(c.Time),
		checkpointRewound:     ledgerFlag(c.Rewound),
		checkpointHeartbeat:   ledgerFlag(c.Heartbeat),
		checkpointLastDiscard: ledgerNumber(c.LastDiscard),
		checkpointUpdated:     ledgerTime(time.Now()),
	}
}

// advance returns the update that moves the checkpoint, provided that it still
// has from's position and epoch; ErrMismatch from it means ErrFenced. It leaves
// the epoch alone, does no I/O, and may be called from any goroutine.
func (l *Ledger) advance(from, to Checkpoint) Statement {
	old := trail.Row{
		ledgerGroup:     l.group,
		checkpointEpoch: ledgerNumber(from.Epoch),
		checkpointSeqno: ledgerNumber(from.Position.Seqno),
		checkpointRBA:   ledgerNumber(from.Position.RBA),
	}
	return Statement{
		Verb: Update, Table: l.checkpoints, Set: checkpointMoves, Where: checkpointFence,
		Rows: []Write{{Old: old, New: l.checkpointRow(to)}},
	}
}

// rewrite is advance for a change of owner: it writes the epoch too.
func (l *Ledger) rewrite(from, to Checkpoint) Statement {
	s := l.advance(from, to)
	s.Set = ledgerSpan(checkpointEpoch, checkpointWidth)
	return s
}
