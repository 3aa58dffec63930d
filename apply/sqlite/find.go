package sqlite

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rowsql"
	"github.com/cairn-cdc/cairn/apply/sqlite/internal/capi"
	"github.com/cairn-cdc/cairn/trail"
)

// search looks many keys up in one table.
type search struct {
	table *apply.Table
	where apply.Where
	keys  []trail.Row
	// selected is the select list.
	selected string
	// from, if set, is a subquery to search in the table's place.
	from string
	// distinct gives keys that are equal a row each, not all the same one.
	distinct bool
	// found is called with the statement on the row that key i finds.
	found func(i int, row *capi.Stmt)
}

// byKey reports whether SQL alone finds at most one row. A column without
// affinity is searched in two forms, and may hold both.
func byKey(t *apply.Table, w apply.Where) bool {
	return w.Unique && !slices.ContainsFunc(w.Match, func(i int) bool { return t.Columns[i].Base == baseAny })
}

// These are in steps of SQLite's virtual machine.
const (
	// stepsPerRow is about what one row of a scan costs.
	stepsPerRow = 8
	// stepsPerSeek is more than a look-up through a good index costs.
	stepsPerSeek = 1000
)

// find looks the keys up one by one. If that shows, for want of a good index,
// that a scan of the table is cheaper, it finds all the rest in one.
func (c *conn) find(ctx context.Context, s search) error {
	if !s.where.Unique {
		// No key vouches for the collation, so only an identical value is the row's.
		s.where = apply.Where{Guard: slices.Concat(s.where.Match, s.where.Guard)}
	}
	if s.from == "" {
		s.from = rowsql.Name(dialect{}, s.table.Name)
	}
	stmt, err := c.prepared(rowsql.ShapeOf(s.table, "find "+s.selected, s.where.Match, s.where.Guard), func() string {
		return rowsql.On(dialect{}, s.table).Add("SELECT ", s.selected, " FROM ", s.from).Where(s.where).String()
	})
	if err != nil {
		return err
	}
	if !s.where.Unique {
		return c.findAlike(ctx, &s, stmt)
	}
	for i := range s.keys {
		if err := s.lookUp(ctx, stmt, []int{i}); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) findAlike(ctx context.Context, s *search, stmt *capi.Stmt) error {
	wanted := s.group()
	var done, spent, rows int64
	stmt.Work()
	for key, members := range wanted {
		if spent > done*stepsPerSeek && len(wanted) > 1 {
			if rows == 0 {
				if err := c.count(s.table, &rows); err != nil {
					return err
				}
			}
			if spent/done*int64(len(wanted)) > rows*stepsPerRow {
				return c.scanFor(s, wanted)
			}
		}
		if err := s.lookUp(ctx, stmt, members); err != nil {
			return err
		}
		delete(wanted, key)
		done, spent = done+1, spent+int64(stmt.Work())
	}
	return nil
}

func (c *conn) count(t *apply.Table, rows *int64) error {
	return c.each("SELECT count(*) FROM "+rowsql.Name(dialect{}, t.Name), func(s *capi.Stmt) error {
		*rows = s.Column(0).Int
		return nil
	})
}

// lookUp serves keys that are all equal.
func (s *search) lookUp(ctx context.Context, stmt *capi.Stmt, members []int) error {
	var room [8]capi.Value
	args, possible := appendTests(room[:0], s.table, s.where, s.keys[members[0]])
	if err := ctx.Err(); err != nil || !possible {
		return err
	}
	return run(stmt, args, func(row *capi.Stmt) error {
		if members = s.serve(members, row); len(members) == 0 {
			return errEnough
		}
		return nil
	})
}

// serve gives a row to the keys that wait for one like it, and returns those that still wait.
func (s *search) serve(members []int, row *capi.Stmt) []int {
	for n, i := range members {
		if s.found(i, row); s.distinct {
			return members[n+1:]
		}
	}
	return nil
}

// group returns the indexes of the keys, by fingerprint.
func (s *search) group() map[string][]int {
	wanted := make(map[string][]int, len(s.keys))
	var key []byte
keys:
	for n, row := range s.keys {
		key = key[:0]
		for _, i := range s.where.Guard {
			v, err := encode(&s.table.Columns[i], row.At(i))
			if err != nil {
				continue keys
			}
			key = fingerprint(key, &s.table.Columns[i], v)
		}
		wanted[string(key)] = append(wanted[string(key)], n)
	}
	return wanted
}

// fingerprint appends bytes that are equal just when dialect.Same holds.
func fingerprint(key []byte, c *apply.Column, v capi.Value) []byte {
	if v.Class == capi.Real && v.Real == math.Trunc(v.Real) && math.Abs(v.Real) < 1<<63 {
		v = integer(int64(v.Real))
	}
	if c.Base == baseAny && v.Class != capi.Null {
		v = text(decode(c, v).Text)
	}
	key = append(key, byte(v.Class))
	key = binary.AppendUvarint(key, uint64(v.Int)^math.Float64bits(v.Real)^uint64(len(v.Bytes)))
	return append(key, v.Bytes...)
}

func (c *conn) scanFor(s *search, wanted map[string][]int) error {
	columns := s.where.Guard
	stmt, err := c.prepared(rowsql.ShapeOf(s.table, "scan for "+s.selected, columns), func() string {
		return rowsql.On(dialect{}, s.table).Add("SELECT ", s.selected, ", ").Names(columns).Add(" FROM ", s.from).String()
	})
	if err != nil {
		return err
	}
	first := stmt.Columns() - len(columns)
	var key []byte
	return run(stmt, nil, func(row *capi.Stmt) error {
		key = key[:0]
		for n, i := range columns {
			key = fingerprint(key, &s.table.Columns[i], row.Column(first+n))
		}
		members, ok := wanted[string(key)]
		if !ok {
			return nil
		}
		if members = s.serve(members, row); len(members) > 0 {
			wanted[string(key)] = members
		} else if delete(wanted, string(key)); len(wanted) == 0 {
			return errEnough
		}
		return nil
	})
}
