package apply

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// LedgerOptions say whose ledger to open, and where.
type LedgerOptions struct {
	Group string
	// Schema holds the tables; empty means the user's default schema.
	Schema string
	// Existing creates nothing. Without its tables, such a ledger has no checkpoint and no discards.
	Existing bool
}

// Ledger is a group's view of cairn's own tables in the target: its checkpoint,
// state, trace and discards. It has a connection of its own, and is safe for
// concurrent use. After an error of ClassConnection, or a call that its context
// interrupted, it is good only for Close.
type Ledger struct {
	group trail.Value
	// The tables are all nil if Existing was set and one is missing.
	checkpoints, states, traces, discards *Table
	definitions                           sync.Map // *trail.Table to its stored form

	mu   sync.Mutex // guards all that follows
	conn Conn
	// claimed says that conn holds the group's lock.
	claimed bool
	// owner and epoch are what Acquire wrote; epoch is 0 without the group.
	owner        Owner
	epoch, beats int64
	// lastTrace is the ID of the newest event written, and traced how many there were.
	lastTrace, traced int64
}

// ErrNoCheckpoint says that the group has never run against this target.
var ErrNoCheckpoint = errors.New("the group has no checkpoint in the target")

// OpenLedger connects to the target and creates whichever of cairn's tables it lacks.
func OpenLedger(ctx context.Context, target Target, o LedgerOptions) (*Ledger, error) {
	conn, err := target.Connect(ctx)
	if err != nil {
		return nil, err
	}
	l := &Ledger{group: trail.Text(strings.ToLower(o.Group)), conn: conn}
	var tables [len(ledgerLayouts)]*Table
	for i, layout := range ledgerLayouts {
		tables[i], err = layout.open(ctx, conn, o)
		if o.Existing && ledgerIs(err, errpolicy.TableMissing) {
			return l, nil
		}
		if err != nil {
			_ = conn.Close()
			return nil, fmt.Errorf("open the table %s: %w", trail.Name{Schema: o.Schema, Table: layout.name}, err)
		}
	}
	l.checkpoints, l.states, l.traces, l.discards = tables[0], tables[1], tables[2], tables[3]
	return l, nil
}

// Close ends the ledger's session. Unless Release came first, others see the owner as having vanished.
func (l *Ledger) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.conn.Close()
}

// transact runs work in one transaction on the ledger's connection. The caller holds mu.
func (l *Ledger) transact(ctx context.Context, work func() error) error {
	if err := l.conn.Begin(ctx); err != nil {
		return err
	}
	if err := work(); err != nil {
		// A rollback fails only on a dead connection, which work's error tells better.
		_ = l.conn.Rollback(ctx)
		return err
	}
	return l.conn.Commit(ctx)
}

// commit writes statements in one transaction. The caller holds mu.
func (l *Ledger) commit(ctx context.Context, statements ...Statement) error {
	return l.transact(ctx, func() error {
		_, err := l.conn.Write(ctx, statements)
		return err
	})
}

// ledgerByGroup finds a group's row in cairn_checkpoint or cairn_state, and
// ledgerByID one of its rows in cairn_discards or cairn_trace.
var (
	ledgerByGroup = Where{Match: []int{ledgerGroup}, Unique: true}
	ledgerByID    = Where{Match: []int{ledgerGroup, ledgerID}, Unique: true}
)

// lookup asks for the first so many columns of the group's row in t.
func (l *Ledger) lookup(t *Table, columns int) Lookup {
	return Lookup{Table: t, Where: ledgerByGroup, Keys: []trail.Row{{l.group}}, Columns: ledgerSpan(0, columns)}
}

// ledgerFetch returns the one row that a lookup finds, or ErrNoCheckpoint.
func ledgerFetch(ctx context.Context, r Reader, lookup Lookup) (trail.Row, error) {
	if lookup.Table == nil {
		return nil, ErrNoCheckpoint
	}
	rows, err := r.Fetch(ctx, lookup)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", lookup.Table.Name, err)
	}
	if rows[0] == nil {
		return nil, ErrNoCheckpoint
	}
	return rows[0], nil
}

// scan asks for the first so many columns of the group's rows in t, by ID.
func (l *Ledger) scan(t *Table, columns int) Scan {
	return Scan{
		Table: t, Columns: ledgerSpan(0, columns), OrderBy: []int{ledgerID},
		Conditions: []Condition{{Column: ledgerGroup, Is: Equal, Value: l.group.Text}},
	}
}

// ids returns the IDs of the group's rows in t, rising. The caller holds mu.
func (l *Ledger) ids(ctx context.Context, t *Table) ([]int64, error) {
	var ids []int64
	err := l.conn.Scan(ctx, l.scan(t, ledgerID+1), func(r trail.Row) error {
		p := ledgerParser{table: t, row: r}
		ids = append(ids, p.number(ledgerID))
		return p.err
	})
	return ids, err
}

// remove returns the statement that deletes the group's rows with these IDs from t, or none for no IDs.
func (l *Ledger) remove(t *Table, ids []int64) []Statement {
	if len(ids) == 0 {
		return nil
	}
	rows := make([]Write, len(ids))
	for i, id := range ids {
		rows[i].Old = trail.Row{l.group, ledgerNumber(id)}
	}
	return []Statement{{Verb: Delete, Table: t, Where: ledgerByID, Rows: rows}}
}

func ledgerInsert(t *Table, rows ...trail.Row) Statement {
	writes := make([]Write, len(rows))
	for i, r := range rows {
		writes[i].New = r
	}
	return Statement{Verb: Insert, Table: t, Set: ledgerSpan(0, len(rows[0])), Rows: writes}
}

// ledgerIs reports whether err is an *Error with the given number.
func ledgerIs(err error, n errpolicy.Number) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code.Number == n
}
