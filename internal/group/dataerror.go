package group

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/discard"
	"github.com/cairn-cdc/cairn/trail"
)

// The status and substatuses of a bad record in cairn_trace. They are never a group's.
const (
	dataError    = "DATAERROR"
	badRecord    = "BADRECORD"
	convertError = "CONVERT-ERROR"
)

// conversionErrors say that a value does not suit its column.
var conversionErrors = []errpolicy.Number{
	errpolicy.InvalidNumber, errpolicy.InvalidDate, errpolicy.DateOutOfRange, errpolicy.InvalidValue, errpolicy.BadCharacter,
	errpolicy.NumericOverflow, errpolicy.PrecisionLost, errpolicy.ValueTooLong, errpolicy.TypeMismatch,
}

func unconvertible(err *apply.Error, rec *trail.Record) bool {
	return err != nil && rec != nil && slices.Contains(conversionErrors, err.Code.Number)
}

// noteFailure counts and traces the error that ends a run.
func (p *process) noteFailure(err error) {
	if damage, ok := errors.AsType[*trail.DamageError](err); ok {
		p.trace(apply.TraceEvent{
			Status: dataError, Substatus: badRecord, Message: damage.Error(), Position: damage.Pos, Data: damage.Bytes,
		})
	}
	f, ok := errors.AsType[*apply.Failure](err)
	if !ok || f.Rule.Action == errpolicy.Suspend {
		return
	}
	count := apply.ErrorCount{Number: f.Err.Code.Number, Action: errpolicy.Abend, Count: 1}
	if f.Route != nil {
		count.Target = f.Route.TargetName
	}
	p.mu.Lock()
	p.counters.AddError(count)
	p.counted = true
	p.mu.Unlock()
	if unconvertible(f.Err, f.Record) {
		p.trace(conversionEvent(&apply.Discard{Record: f.Record, Route: f.Route, Err: f.Err}))
	}
}

func conversionEvent(d *apply.Discard) apply.TraceEvent {
	record, message := d.Kept()
	return apply.TraceEvent{
		Status: dataError, Substatus: convertError, Position: d.Record.Pos, Data: []byte(record),
		Message: fmt.Sprintf("%s on %s: %s (error %s)", d.Record.Op, d.Route.TargetName, message, d.Err.Code),
	}
}

// traceBurst is how many discards in a minute are also traced.
const traceBurst = 10

// journal is the discard file, if there is one. It also traces the committed
// discards whose values could not be converted.
type journal struct {
	p    *process
	file *discard.Journal

	mu      sync.Mutex
	pending map[int64]apply.TraceEvent // by the discard's ID
	// traced counts the events since minute began.
	traced int
	minute time.Time
}

func (r *replicat) openJournal(pl *plan) (_ *journal, err error) {
	j, d := &journal{p: r.p, pending: map[int64]apply.TraceEvent{}}, pl.File.Replicat.Discard
	if d.Off {
		return j, nil
	}
	o := discard.Options{
		Path: r.p.Home.Discards(r.p.Name), Group: r.p.Name,
		Purge: d.Purge && !r.purged, MaxBytes: d.MaxBytes, Rollover: d.Rollover.Next,
	}
	if d.Path.Given() {
		o.Path = r.p.Home.Path(d.Path.Value)
	}
	j.file, err = discard.OpenJournal(o)
	r.purged = r.purged || err == nil
	return j, err
}

func (j *journal) Append(entries []apply.Discard) error {
	j.mu.Lock()
	if time.Since(j.minute) > time.Minute {
		j.traced, j.minute = 0, time.Now()
	}
	for i := range entries {
		d := &entries[i]
		if d.Role == apply.Replayable && j.traced+len(j.pending) < traceBurst && unconvertible(d.Err, d.Record) {
			j.pending[d.ID] = conversionEvent(d)
		}
	}
	j.mu.Unlock()
	if j.file == nil {
		return nil
	}
	return j.file.Append(entries)
}

func (j *journal) Settle(last int64) error {
	j.mu.Lock()
	for _, id := range slices.Sorted(maps.Keys(j.pending)) {
		if id <= last {
			j.traced++
			j.p.trace(j.pending[id])
		}
	}
	clear(j.pending)
	j.mu.Unlock()
	if j.file == nil {
		return nil
	}
	return j.file.Settle(last)
}

func (j *journal) Close() error {
	if j.file == nil {
		return nil
	}
	return j.file.Close()
}
