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

// The columns of cairn_discards. A replay that fails writes those from discardNumber on.
const (
	discardFormat = iota + ledgerID + 1
	discardTime
	discardSource
	discardTarget
	discardOp
	discardKey
	discardSeqno
	discardRBA
	discardTxnSeqno
	discardTxnRBA
	discardCSN
	discardXID
	discardCommitTime
	discardWhole
	discardPartial
	discardMap
	discardFan
	discardFans
	discardAction
	discardRule
	discardComplete
	discardRecord
	discardDefinition
	discardChanges
	discardNumber
	discardSQLState
	discardMessage
	discardRetried
	discardWidth
)

var discardColumns = [discardWidth]trail.Column{
	ledgerGroup:       ledgerGroupColumn,
	ledgerID:          ledgerIDColumn,
	discardFormat:     ledgerNumberColumn("format_version"),
	discardTime:       ledgerTimeColumn("discarded_at"),
	discardSource:     ledgerTextColumn("source_table", ledgerLineSize),
	discardTarget:     ledgerTextColumn("target_table", ledgerLineSize),
	discardOp:         ledgerTextColumn("operation", ledgerWordSize),
	discardKey:        ledgerTextColumn("row_key", ledgerLineSize),
	discardSeqno:      ledgerNumberColumn("seqno"),
	discardRBA:        ledgerNumberColumn("rba"),
	discardTxnSeqno:   ledgerNumberColumn("txn_seqno"),
	discardTxnRBA:     ledgerNumberColumn("txn_rba"),
	discardCSN:        ledgerTextColumn("csn", ledgerWordSize),
	discardXID:        ledgerTextColumn("xid", ledgerLineSize),
	discardCommitTime: ledgerTimeColumn("commit_time"),
	discardWhole:      ledgerNumberColumn("whole_txn"),
	discardPartial:    ledgerNumberColumn("split_txn"),
	discardMap:        ledgerTextColumn("map_origin", ledgerLineSize),
	discardFan:        ledgerNumberColumn("map_index"),
	discardFans:       ledgerNumberColumn("map_count"),
	discardAction:     ledgerTextColumn("action", ledgerWordSize),
	discardRule:       ledgerTextColumn("rule_origin", ledgerLineSize),
	discardComplete:   ledgerNumberColumn("record_complete"),
	discardRecord:     ledgerLongColumn("record"),
	discardDefinition: ledgerLongColumn("source_definition"),
	discardChanges:    ledgerLongColumn("mapped_changes"),
	discardNumber:     ledgerNumberColumn("error_number"),
	discardSQLState:   ledgerTextColumn("sqlstate", ledgerWordSize),
	discardMessage:    ledgerTextColumn("error_message", ledgerLineSize),
	discardRetried:    ledgerTimeColumn("retried_at"),
}

// StoredDiscard is a row of cairn_discards: one row change that did not reach one target.
type StoredDiscard struct {
	ID int64
	// Time is when it was discarded, and Retried when a replay last failed.
	Time, Retried time.Time
	// Source and Target are spelled schema.table, and Key as in "id=7".
	Source, Target, Op, Key string
	Position                trail.Position
	Txn                     trail.Txn
	// Whole and Partial are as in Discard.
	Whole, Partial bool
	// Action is the rule's, or SKIPTRANSACTION. Map and Rule are files and lines.
	Action, Map, Rule string
	// Code and Message are the latest error. Code is zero for a skipped transaction.
	Code    errpolicy.Code
	Message string
	// Record is JSON, and lacks what the MAP keeps from the target. Unless it is
	// Complete, Changes has what the MAP made of it, if mapping got so far.
	Record, Changes string
	Complete        bool

	definition string
	place      routePlace
}

// Selection picks the discards that meet all of its parts. The zero value picks all.
type Selection struct {
	IDs []int64
	// Table, if set, is asked about the source's name and the target's; either will do.
	Table func(name string) bool
	// Error, if set, is asked about the latest error.
	Error func(code errpolicy.Code) bool
}

// Pick returns the entries that the selection picks. An ID that none has is an error.
func (s Selection) Pick(entries []*StoredDiscard) ([]*StoredDiscard, error) {
	p := s.picker()
	return slices.DeleteFunc(slices.Clone(entries), func(e *StoredDiscard) bool { return !p.picks(e) }), p.unmet()
}

// picker applies a selection to entries as they come.
type picker struct {
	Selection
	// met has each of the IDs, and says whether an entry had it.
	met map[int64]bool
}

func (s Selection) picker() picker {
	p := picker{s, map[int64]bool{}}
	for _, id := range s.IDs {
		p.met[id] = false
	}
	return p
}

func (p picker) picks(e *StoredDiscard) bool {
	if _, wanted := p.met[e.ID]; wanted {
		p.met[e.ID] = true
	} else if len(p.IDs) > 0 {
		return false
	}
	return (p.Table == nil || p.Table(e.Source) || p.Table(e.Target)) && (p.Error == nil || p.Error(e.Code))
}

func (p picker) unmet() error {
	for _, id := range p.IDs {
		if !p.met[id] {
			return fmt.Errorf("there is no discard %d; it may have been replayed or dropped", id)
		}
	}
	return nil
}

// routePlace is a route's index among those of its source table, and how many those are.
// It tells apart two MAPs between the same tables, also after their lines have moved.
type routePlace struct{ fan, fans int }

// record returns the inserts for the Replayable ones among entries. It does no
// I/O, and may be called from any goroutine.
func (l *Ledger) record(entries []Discard) ([]Statement, error) {
	var rows []trail.Row
	for i := range entries {
		d := &entries[i]
		if d.Role != Replayable {
			continue
		}
		if d.Route == nil || d.Record == nil || d.Record.Table == nil {
			return nil, fmt.Errorf("discard %d has no table to be replayed to", d.ID)
		}
		rows = append(rows, l.discardRow(d))
	}
	if len(rows) == 0 {
		return nil, nil
	}
	return []Statement{ledgerInsert(l.discards, rows...)}, nil
}

func (l *Ledger) discardRow(d *Discard) trail.Row {
	rec, kept := d.Record, ledgerKeep(d)
	r := trail.Row{
		ledgerGroup:       l.group,
		ledgerID:          ledgerNumber(d.ID),
		discardFormat:     ledgerNumber(ledgerFormat),
		discardTime:       ledgerTime(d.Time),
		discardSource:     ledgerLine(rec.Table.Name.String()),
		discardTarget:     ledgerLine(d.Route.TargetName.String()),
		discardOp:         trail.Text(rec.Op.String()),
		discardKey:        ledgerLine(kept.key()),
		discardSeqno:      ledgerNumber(rec.Pos.Seqno),
		discardRBA:        ledgerNumber(rec.Pos.RBA),
		discardTxnSeqno:   ledgerNumber(rec.Txn.Start.Seqno),
		discardTxnRBA:     ledgerNumber(rec.Txn.Start.RBA),
		discardCSN:        ledgerText(string(rec.Txn.CSN)),
		discardXID:        ledgerLine(rec.Txn.XID),
		discardCommitTime: ledgerTime(rec.Txn.Time),
		discardWhole:      ledgerFlag(d.Whole),
		discardPartial:    ledgerFlag(d.Partial),
		discardMap:        ledgerLine(d.Route.Origin),
		discardFan:        ledgerNumber(int64(d.place.fan)),
		discardFans:       ledgerNumber(int64(d.place.fans)),
		discardAction:     trail.Text(d.Action()),
		discardRule:       ledgerLine(d.Rule.Origin),
		discardComplete:   ledgerFlag(kept.complete()),
		discardRecord:     trail.Text(kept.record()),
		discardDefinition: trail.Text(l.definition(rec.Table)),
		discardChanges:    ledgerText(kept.changes()),
		discardRetried:    trail.NullValue(),
	}
	kept.putError(r)
	return r
}

// Action names what set the record aside: a rule's action, or SKIPTRANSACTION.
func (d *Discard) Action() string {
	if d.Err == nil {
		return "SKIPTRANSACTION"
	}
	return d.Rule.Action.String()
}

// Discards returns all of the group's discards, by ID.
func (l *Ledger) Discards(ctx context.Context) (entries []*StoredDiscard, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	err = l.scanDiscards(ctx, l.conn, 0, ledgerSpan(0, discardWidth), func(e *StoredDiscard) { entries = append(entries, e) })
	return entries, err
}

// discardHeading lists the columns that say which change a discard is, but not its values.
var discardHeading = []int{
	ledgerID, discardFormat, discardSource, discardTarget, discardOp, discardKey, discardSeqno, discardRBA, discardTxnSeqno,
	discardTxnRBA, discardCSN, discardCommitTime, discardWhole, discardFan, discardFans, discardNumber, discardSQLState,
}

// scanDiscards streams some columns of the discards with IDs above after, by ID.
func (l *Ledger) scanDiscards(ctx context.Context, r Reader, after int64, columns []int, visit func(*StoredDiscard)) error {
	if l.discards == nil {
		return nil
	}
	scan := l.scan(l.discards, 0)
	scan.Columns = columns
	scan.Conditions = append(scan.Conditions, Condition{Column: ledgerID, Is: GreaterThan, Value: ledgerNumber(after).Text})
	words := map[string]string{}
	err := r.Scan(ctx, scan, func(found trail.Row) error {
		e, err := l.parseDiscard(found, words)
		if err == nil {
			visit(e)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("read %s: %w", l.discards.Name, err)
	}
	return nil
}

// parseDiscard reads a row of cairn_discards. Texts that recur are shared through words.
func (l *Ledger) parseDiscard(found trail.Row, words map[string]string) (*StoredDiscard, error) {
	p := ledgerParser{table: l.discards, row: found}
	word := func(column int) string {
		text := p.text(column)
		if known, ok := words[text]; ok {
			return known
		}
		words[text] = text
		return text
	}
	p.format(discardFormat)
	e := &StoredDiscard{
		ID: p.number(ledgerID), Time: p.time(discardTime), Retried: p.time(discardRetried),
		Source: word(discardSource), Target: word(discardTarget), Op: word(discardOp), Key: p.text(discardKey),
		Position: p.position(discardSeqno, discardRBA),
		Txn: trail.Txn{
			CSN: trail.CSN(p.text(discardCSN)), XID: p.text(discardXID), Time: p.time(discardCommitTime),
			Start: p.position(discardTxnSeqno, discardTxnRBA),
		},
		Whole: p.flag(discardWhole), Partial: p.flag(discardPartial),
		Action: word(discardAction), Map: word(discardMap), Rule: word(discardRule),
		Code:    errpolicy.Code{Number: errpolicy.Number(p.number(discardNumber)), SQLState: word(discardSQLState)},
		Message: p.text(discardMessage),
		Record:  p.text(discardRecord), Changes: p.text(discardChanges), Complete: p.flag(discardComplete),
		definition: word(discardDefinition),
		place:      routePlace{fan: int(p.number(discardFan)), fans: int(p.number(discardFans))},
	}
	return e, p.err
}

// Drop deletes discards without applying them: all of them, or on an error none.
func (l *Ledger) Drop(ctx context.Context, entries []*StoredDiscard) error {
	if len(entries) == 0 {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.commit(ctx, l.remove(l.discards, discardIDs(entries))...)
	if errors.Is(err, ErrMismatch) {
		return errors.New("another process has just replayed or dropped some of these discards, so none was dropped")
	}
	return err
}

func discardIDs(entries []*StoredDiscard) []int64 {
	ids := make([]int64, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	return ids
}
