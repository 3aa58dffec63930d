package apply

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// ledgerKept is the part of a discard that the target may see: nothing that its MAP keeps from the target.
type ledgerKept struct {
	*Discard
	before, after trail.Row
	// withheld are the values left out of the images.
	withheld []trail.Value
}

func ledgerKeep(d *Discard) ledgerKept {
	k := ledgerKept{Discard: d}
	k.before, k.after = k.passed(d.Record.Before), k.passed(d.Record.After)
	return k
}

func (k *ledgerKept) passed(image trail.Row) trail.Row {
	// A filter that raises an error, or cannot judge the record, keeps the whole row from the target.
	// So may one that waits for an SQLEXEC.
	mapErr, _ := errors.AsType[*Error](k.mapErr)
	refused := len(k.Changes) == 0 && (k.Err != nil && k.Err.Filter || mapErr != nil && mapErr.Filter || k.Route.Queries)
	passed, shared := image, true
	for i, v := range image {
		if v.State == trail.Absent || !refused && i < len(k.Route.Passes) && k.Route.Passes[i] {
			continue
		}
		if shared {
			passed, shared = slices.Clone(image), false
		}
		passed[i] = trail.Value{}
		k.withheld = append(k.withheld, v)
	}
	return passed
}

// complete says that the stored record can be mapped again with nothing missing.
func (k *ledgerKept) complete() bool { return len(k.withheld) == 0 && len(k.Record.Tokens) == 0 }

func (k *ledgerKept) record() string {
	columns := k.Record.Table.Columns
	change := Change{Op: k.Record.Op, Before: k.before, After: k.after}
	return string(appendStoredChange(make([]byte, 0, 256), change, func(i int) string { return columns[i].Name }))
}

// changes returns the mapped changes if a replay without the trail would need them.
func (k *ledgerKept) changes() string {
	if k.complete() || len(k.Changes) == 0 || k.Route.Target == nil {
		return ""
	}
	var b []byte
	for _, c := range k.Changes {
		b = appendStoredChange(append(b, ','), c, func(i int) string { return k.Route.Target.Columns[i].Name })
	}
	return "[" + string(b[1:]) + "]"
}

// key shows the row's key, in the target's terms if mapping got so far.
func (k *ledgerKept) key() string {
	var parts []string
	add := func(name string, c Change, i int) {
		switch v := c.keyValue(i); v.State {
		case trail.Present:
			parts = append(parts, name+"="+v.Text)
		case trail.Null:
			parts = append(parts, name+"=NULL")
		}
	}
	if len(k.Changes) > 0 && k.Route.Target != nil {
		for _, i := range k.Route.Key {
			add(k.Route.Target.Columns[i].Name, k.Changes[0], i)
		}
		return strings.Join(parts, ", ")
	}
	for i, c := range k.Record.Table.Columns {
		if c.Key {
			add(c.Name, Change{Before: k.before, After: k.after}, i)
		}
	}
	return strings.Join(parts, ", ")
}

// keyValue returns the value by which a key column finds the change's row.
func (c Change) keyValue(column int) trail.Value {
	if v := c.Before.At(column); v.State != trail.Absent {
		return v
	}
	return c.After.At(column)
}

// putError fills in the error's columns in a row of cairn_discards.
func (k *ledgerKept) putError(r trail.Row) {
	r[discardNumber], r[discardSQLState], r[discardMessage] = trail.NullValue(), trail.NullValue(), trail.NullValue()
	if k.Err != nil {
		r[discardNumber] = ledgerNumber(int64(k.Err.Code.Number))
		r[discardSQLState], r[discardMessage] = ledgerText(k.Err.Code.SQLState), ledgerLine(k.message())
	}
}

// ledgerQuoted finds the values that a message quotes, which may have been escaped, cut or computed.
var ledgerQuoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']*'`)

// message returns the error's words without withheld values. The target's own
// errors can quote only what it was sent, and a missing table or column quotes no value.
func (k *ledgerKept) message() string {
	message := k.Err.Message
	n := k.Err.Code.Number
	if len(k.withheld) == 0 || !k.Err.Mapping && !k.Route.Queries || n == errpolicy.TableMissing || n == errpolicy.ColumnMissing {
		return message
	}
	const mask, shortestMasked = "(withheld)", 4 // anything shorter would match the message's own words
	for _, v := range k.withheld {
		if len(v.Text) >= shortestMasked {
			message = strings.ReplaceAll(message, v.Text, mask)
		}
	}
	return ledgerQuoted.ReplaceAllLiteralString(message, mask)
}

// storedTable is a source table's definition as cairn_discards has it.
type storedTable struct {
	Name       trail.Name     `json:"name"`
	Partition  trail.Name     `json:"partition,omitzero"`
	FullBefore bool           `json:"full_before,omitzero"`
	Traits     trail.Traits   `json:"traits,omitzero"`
	Procedure  bool           `json:"procedure,omitzero"`
	Columns    []storedColumn `json:"columns"`
}

type storedColumn struct {
	Name     string      `json:"name"`
	Kind     trail.Kind  `json:"kind,omitzero"`
	Type     string      `json:"type,omitzero"`
	Size     int         `json:"size,omitzero"`
	Scale    int         `json:"scale,omitzero"`
	NotNull  bool        `json:"not_null,omitzero"`
	Key      bool        `json:"key,omitzero"`
	Backfill trail.Value `json:"-"`
}

// definition returns t's stored form.
func (l *Ledger) definition(t *trail.Table) string {
	if text, ok := l.definitions.Load(t); ok {
		return text.(string)
	}
	stored := storedTable{Name: t.Name, Partition: t.Partition, FullBefore: t.FullBefore, Procedure: t.Procedure, Traits: t.Traits}
	for _, c := range t.Columns {
		stored.Columns = append(stored.Columns, storedColumn(c))
	}
	text, _ := json.Marshal(stored) // strings and numbers always encode
	l.definitions.Store(t, string(text))
	return string(text)
}

// Kept returns the discard's record as JSON, and its error's words, without what its MAP keeps from the target.
func (d *Discard) Kept() (record, message string) {
	k := ledgerKeep(d)
	return k.record(), k.message()
}
