package apply

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cairn-cdc/cairn/trail"
)

// The columns of cairn_trace. An event's ID is its time in nanoseconds, so writers need no counter.
const (
	traceTime = iota + ledgerID + 1
	traceHost
	tracePID
	traceStatus
	traceSubstatus
	traceMessage
	traceSeqno
	traceRBA
	traceData
	traceWidth
)

var traceColumns = [traceWidth]trail.Column{
	ledgerGroup:    ledgerGroupColumn,
	ledgerID:       ledgerIDColumn,
	traceTime:      ledgerTimeColumn("logged_at"),
	traceHost:      ledgerTextColumn("host", ledgerLineSize),
	tracePID:       ledgerNumberColumn("pid"),
	traceStatus:    ledgerTextColumn("status", ledgerWordSize),
	traceSubstatus: ledgerTextColumn("substatus", ledgerWordSize),
	traceMessage:   ledgerLongColumn("message"),
	traceSeqno:     ledgerNumberColumn("seqno"),
	traceRBA:       ledgerNumberColumn("rba"),
	traceData:      {Name: "data", Kind: trail.KindBytes},
}

// The limits of a group's trace. It is pruned at a ledger's first event, and then every tracePruneEvery.
const (
	traceMaxEvents  = 1000
	traceMaxAge     = 30 * 24 * time.Hour
	traceMaxData    = 1 << 20
	tracePruneEvery = 100
)

// TraceEvent is a row of cairn_trace: a step in a group's life, or a DATAERROR.
type TraceEvent struct {
	Status, Substatus, Message string
	Position                   trail.Position
	// Time is when it happened; zero means now.
	Time time.Time
	// Data is the bad record's bytes, of which the first megabyte is kept.
	Data []byte
}

// Trace records events in one transaction, and prunes old ones. The caller need not own the group.
func (l *Ledger) Trace(ctx context.Context, events ...TraceEvent) error {
	if l.traces == nil {
		return ErrNoCheckpoint
	}
	if len(events) == 0 {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	now, self := time.Now(), NewOwner()
	rows := make([]trail.Row, len(events))
	for i, e := range events {
		l.lastTrace = max(l.lastTrace+1, now.UnixNano())
		data := trail.NullValue()
		if len(e.Data) > 0 {
			data = trail.Text(`\x` + hex.EncodeToString(e.Data[:min(len(e.Data), traceMaxData)]))
		}
		rows[i] = trail.Row{
			ledgerGroup:    l.group,
			ledgerID:       ledgerNumber(l.lastTrace),
			traceTime:      ledgerTime(cmp.Or(e.Time, now)),
			traceHost:      ledgerLine(self.Host),
			tracePID:       ledgerNumber(int64(self.PID)),
			traceStatus:    ledgerText(e.Status),
			traceSubstatus: ledgerText(e.Substatus),
			traceMessage:   ledgerText(e.Message),
			traceSeqno:     ledgerNumber(e.Position.Seqno),
			traceRBA:       ledgerNumber(e.Position.RBA),
			traceData:      data,
		}
	}
	err := l.commit(ctx, ledgerInsert(l.traces, rows...))
	if err == nil && l.traced%tracePruneEvery == 0 {
		err = l.pruneTrace(ctx, now)
	}
	l.traced++
	if err != nil {
		return fmt.Errorf("write to %s: %w", l.traces.Name, err)
	}
	return nil
}

func (l *Ledger) pruneTrace(ctx context.Context, now time.Time) error {
	ids, err := l.ids(ctx, l.traces)
	if err != nil {
		return err
	}
	aged, _ := slices.BinarySearch(ids, now.Add(-traceMaxAge).UnixNano())
	old := ids[:max(aged, len(ids)-traceMaxEvents)]
	if len(old) == 0 {
		return nil
	}
	if err := l.commit(ctx, l.remove(l.traces, old)...); !errors.Is(err, ErrMismatch) {
		return err
	}
	return nil // another process of the group is pruning too
}
