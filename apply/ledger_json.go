package apply

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// appendStoredChange appends {"op":...,"before":{...},"after":{...}}. A value
// is a string, null, or {"hex":...} if it is not UTF-8; an absent one is left out.
func appendStoredChange(b []byte, c Change, name func(column int) string) []byte {
	b = appendStoredText(append(b, `{"op":`...), c.Op.String())
	b = appendStoredImage(b, `,"before":{`, c.Before, name)
	b = appendStoredImage(b, `,"after":{`, c.After, name)
	return append(b, '}')
}

func appendStoredImage(b []byte, opening string, image trail.Row, name func(column int) string) []byte {
	if image == nil {
		return b
	}
	b = append(b, opening...)
	first := len(b)
	for i, v := range image {
		if v.State == trail.Absent {
			continue
		}
		if len(b) > first {
			b = append(b, ',')
		}
		b = append(appendStoredText(b, name(i)), ':')
		switch {
		case v.State == trail.Null:
			b = append(b, "null"...)
		case utf8.ValidString(v.Text):
			b = appendStoredText(b, v.Text)
		default:
			b = append(hex.AppendEncode(append(b, `{"hex":"`...), []byte(v.Text)), `"}`...)
		}
	}
	return append(b, '}')
}

func appendStoredText(b []byte, text string) []byte {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' || r == utf8.RuneError }) {
		return append(append(append(b, '"'), text...), '"')
	}
	quoted, _ := json.Marshal(text) // strings always encode
	return append(b, quoted...)
}

// storedChange is what appendStoredChange wrote.
type storedChange struct {
	Op            string
	Before, After map[string]storedValue
}

type storedValue trail.Value

func (v *storedValue) UnmarshalJSON(data []byte) error {
	v.State = trail.Present
	switch data[0] {
	case 'n':
		v.State = trail.Null
		return nil
	case '{':
		var bytes struct{ Hex string }
		err := json.Unmarshal(data, &bytes)
		decoded, errHex := hex.DecodeString(bytes.Hex)
		v.Text = string(decoded)
		return cmp.Or(err, errHex)
	default:
		return json.Unmarshal(data, &v.Text)
	}
}

// change puts the values at their columns, of which there are so many. column is -1 for a name that has none.
func (s *storedChange) change(width int, column func(name string) int) (c Change, err error) {
	for c.Op = trail.OpInsert; c.Op.String() != s.Op; c.Op++ {
		if c.Op == trail.OpCall {
			return c, fmt.Errorf("%q is no operation", s.Op)
		}
	}
	image := func(values map[string]storedValue) trail.Row {
		if values == nil {
			return nil
		}
		image := make(trail.Row, width)
		for name, v := range values {
			if i := column(name); i >= 0 {
				image[i] = trail.Value(v)
			} else {
				err = Errorf(errpolicy.ColumnMissing, "the table has no column %q", name)
			}
		}
		return image
	}
	c.Before, c.After = image(s.Before), image(s.After)
	return c, err
}

func parseStoredTable(definition string) (*trail.Table, error) {
	var stored storedTable
	if err := json.Unmarshal([]byte(definition), &stored); err != nil {
		return nil, err
	}
	t := &trail.Table{Name: stored.Name, Partition: stored.Partition, FullBefore: stored.FullBefore, Procedure: stored.Procedure}
	t.Traits = stored.Traits
	for _, c := range stored.Columns {
		t.Columns = append(t.Columns, trail.Column(c))
	}
	return t, nil
}

// parseRecord returns as much of the record as the entry has, without its transaction.
func (d *StoredDiscard) parseRecord(t *trail.Table) (*trail.Record, error) {
	var stored storedChange
	if err := json.Unmarshal([]byte(d.Record), &stored); err != nil {
		return nil, err
	}
	c, err := stored.change(len(t.Columns), func(name string) int {
		return slices.IndexFunc(t.Columns, func(c trail.Column) bool { return c.Name == name })
	})
	return &trail.Record{Op: c.Op, Pos: d.Position, Table: t, Before: c.Before, After: c.After}, err
}

// parseChanges returns the mapped changes, for the route's target as it is now.
func (d *StoredDiscard) parseChanges(r *Route) ([]Change, error) {
	if r.Target == nil {
		return nil, Errorf(errpolicy.TableMissing, "the target has no table %s", r.TargetName)
	}
	var stored []storedChange
	if err := json.Unmarshal([]byte(d.Changes), &stored); err != nil {
		return nil, fmt.Errorf("read discard %d: %w", d.ID, err)
	}
	changes := make([]Change, len(stored))
	for i := range stored {
		var err error
		if changes[i], err = stored[i].change(len(r.Target.Columns), r.Target.Column); err != nil {
			return nil, err
		}
	}
	return changes, nil
}
