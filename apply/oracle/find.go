//go:build cgo

package oracle

import (
	"context"
	"database/sql/driver"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rowsql"
	"github.com/cairn-cdc/cairn/trail"
)

// key is how one row of a statement or lookup finds its row.
type key struct {
	index int
	// values are encoded, and in the order of their group's Match.
	values trail.Row
}

// keyGroup holds the keys that are NULL in the same columns. Its where has
// those columns as Guard, and the others as Match.
type keyGroup struct {
	where apply.Where
	keys  []key
}

// groupKeys also counts the images that can find no row, as they have a value that its column cannot hold.
func (c *conn) groupKeys(t *apply.Table, w apply.Where, images []trail.Row) (groups []*keyGroup, impossible int) {
	columns := slices.DeleteFunc(slices.Concat(w.Match, w.Guard), func(i int) bool { return t.Columns[i].Incomparable })
	byNulls := map[string]*keyGroup{}
	nulls := make([]byte, len(columns))
images:
	for index, image := range images {
		values := make(trail.Row, 0, len(columns))
		for n, i := range columns {
			v, err := c.codec.encode(&t.Columns[i], image.At(i))
			if err != nil {
				impossible++
				continue images
			}
			if nulls[n] = byte(v.State); v.State == trail.Present {
				values = append(values, v)
			}
		}
		g := byNulls[string(nulls)]
		if g == nil {
			g = &keyGroup{where: splitByNulls(w, columns, nulls)}
			byNulls[string(nulls)], groups = g, append(groups, g)
		}
		g.keys = append(g.keys, key{index, values})
	}
	return groups, impossible
}

func splitByNulls(w apply.Where, columns []int, states []byte) apply.Where {
	split := apply.Where{Unique: w.Unique}
	for n, i := range columns {
		if trail.State(states[n]) == trail.Present {
			split.Match = append(split.Match, i)
			continue
		}
		split.Guard = append(split.Guard, i)
		split.Unique = split.Unique && !slices.Contains(w.Match, i) // an empty key is NULL, and so not unique
	}
	return split
}

// search is a query for the rows that keys find.
type search struct {
	table *apply.Table
	// selected is the select list.
	selected string
	lock     bool
	// found offers a row to the key with an index, until it is taken.
	found func(index int, row fields) (taken bool, err error)
}

const (
	// A list has one of few lengths, so that few statements are parsed: 1, 8, 64 or 512. Oracle allows 1000.
	listGrowth, longestList = 8, 512
	// mostBinds keeps a statement quick to parse. Oracle allows 65,535.
	mostBinds = 8192
)

// find asks for many keys at once, and matches the rows to them itself. Where
// only Oracle can tell which values are equal, it asks for one at a time.
func (c *conn) find(ctx context.Context, groups []*keyGroup, s search) error {
	for _, g := range groups {
		most := longestList
		for most > 1 && most*len(g.where.Match) > mostBinds {
			most /= listGrowth
		}
		if len(g.where.Match) == 0 || slices.ContainsFunc(g.where.Match, func(i int) bool { return !s.table.Columns[i].Exact }) {
			most = 1
		}
		for alike := range slices.Chunk(gather(g.keys), most) {
			if err := c.findSome(ctx, g.where, alike, s); err != nil {
				return err
			}
		}
	}
	return nil
}

func fingerprint(values trail.Row) string {
	var out []byte
	for _, v := range values {
		out = append(binary.AppendUvarint(out, uint64(len(v.Text))), v.Text...)
	}
	return string(out)
}

// gather puts equal keys together.
func gather(keys []key) [][]key {
	var alike [][]key
	places := make(map[string]int, len(keys))
	for _, k := range keys {
		id := fingerprint(k.values)
		place, ok := places[id]
		if !ok {
			place, places[id], alike = len(alike), len(alike), append(alike, nil)
		}
		alike[place] = append(alike[place], k)
	}
	return alike
}

func (c *conn) findSome(ctx context.Context, w apply.Where, alike [][]key, s search) error {
	length := 1
	for length < len(alike) {
		length *= listGrowth
	}
	suffix := ""
	if s.lock {
		suffix = " FOR UPDATE"
	}
	stmt, err := c.prepared(ctx, rowsql.ShapeOf(s.table, "find "+s.selected+suffix, w.Match, w.Guard, []int{length}), func() string {
		return findSQL(s, w, length) + suffix
	})
	if err != nil {
		return err
	}
	var args []driver.Value
	waiting := make(map[string][]key, len(alike))
	for n := range length {
		keys := alike[min(n, len(alike)-1)] // the last key fills the list
		waiting[fingerprint(keys[0].values)] = keys
		for at, i := range w.Match {
			args = append(args, scalar(&s.table.Columns[i], keys[0].values[at]))
		}
	}
	_, err = query(ctx, stmt, args, func(row fields) (err error) {
		values := alike[0][0].values
		if length > 1 {
			if values, err = c.storedKey(s.table, w.Match, row[len(row)-len(w.Match):]); err != nil {
				return err
			}
		}
		return s.offer(waiting, fingerprint(values), row)
	})
	return err
}

// offer gives a row to the keys that wait for it.
func (s search) offer(waiting map[string][]key, id string, row fields) error {
	for len(waiting[id]) > 0 {
		if taken, err := s.found(waiting[id][0].index, row); err != nil || !taken {
			return err
		}
		waiting[id] = waiting[id][1:]
	}
	if delete(waiting, id); len(waiting) == 0 {
		return errEnough
	}
	return nil
}

// storedKey encodes the key of a fetched row, as the keys that look for it were.
func (c *conn) storedKey(t *apply.Table, columns []int, row fields) (trail.Row, error) {
	values := make(trail.Row, len(columns))
	for n, i := range columns {
		v, _, err := spell(row[n], t.Columns[i].Kind)
		if err == nil {
			values[n], err = c.codec.encode(&t.Columns[i], v)
		}
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// findSQL selects the Match columns last, if there are several keys to tell apart.
func findSQL(s search, w apply.Where, length int) string {
	b := rowsql.On(dialect{}, s.table).Add("SELECT ", s.selected)
	if length == 1 {
		return b.Table(" FROM").Where(w).String()
	}
	b.Add(", ").Names(w.Match).Table(" FROM")
	tuple := func(spell func(*apply.Column) string) string {
		list := rowsql.On(dialect{}, s.table).List(w.Match, spell).String()
		if len(w.Match) > 1 {
			return "(" + list + ")"
		}
		return list
	}
	list := make([]string, length)
	for n := range list {
		list[n] = tuple(func(c *apply.Column) string { return dialect{}.Value(c, b.Next) })
	}
	b.And(tuple(func(c *apply.Column) string { return dialect{}.Quote(c.Name) }) + " IN (" + strings.Join(list, ", ") + ")")
	return b.Where(apply.Where{Guard: w.Guard}).String()
}
