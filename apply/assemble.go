package apply

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/cairn-cdc/cairn/trail"
)

// verbOrder is the order of statements within a level: values are taken before they are freed.
var verbOrder = [...]int{ExpectPresent: 0, ExpectAbsent: 0, Insert: 1, Update: 2, Delete: 3, Truncate: 4, Call: 4}

// set is a statement in the making.
type set struct {
	Statement
	level int32
	shape string
	// size is how many rows it will have.
	size int
}

// setKey is what the writes of one set share.
type setKey struct {
	table *Table
	level int32
	shape string
}

// assembler gathers writes into sets.
type assembler struct {
	sets  []*set
	byKey map[setKey]*set
	// last is each table's most recent set, which the next write most often joins.
	last map[*Table]*set
	// lastDraw is each table's most recent set of inserts that draw from a sequence.
	lastDraw map[*Table]*set
	shape    []byte
}

// statements returns a plan's writes as statements of at most maxRows rows, if
// that is set. The first early of them may run while earlier plans are open.
func (p *plan) statements(maxRows int) (statements []Statement, early int) {
	a := assembler{byKey: map[setKey]*set{}, last: map[*Table]*set{}, lastDraw: map[*Table]*set{}}
	homes := make([]*set, len(p.writes))
	for i := range p.writes {
		homes[i] = a.setFor(&p.writes[i])
	}
	for i, s := range homes {
		if s != nil {
			s.Rows = append(slices.Grow(s.Rows, s.size-len(s.Rows)), p.writes[i].row())
		}
	}
	ranks := rankByForeignKeys(a.last)
	slices.SortStableFunc(a.sets, func(x, y *set) int {
		byRank := cmp.Compare(ranks[x.Table.Name], ranks[y.Table.Name])
		if x.Verb == Delete {
			byRank = -byRank
		}
		return cmp.Or(cmp.Compare(x.level, y.level), cmp.Compare(verbOrder[x.Verb], verbOrder[y.Verb]), byRank)
	})
	for _, s := range a.sets {
		if s.Verb != Insert && len(s.Match) > 0 {
			sortByKey(s.Rows, s.Table, s.Match[0], func(w Write) trail.Row { return w.Old })
		}
		for maxRows > 0 && len(s.Rows) > maxRows {
			part := s.Statement
			part.Rows, s.Rows = s.Rows[:maxRows], s.Rows[maxRows:]
			statements = append(statements, part)
		}
		statements = append(statements, s.Statement)
		if s.level == 0 {
			early = len(statements)
		}
	}
	return statements, early
}

// setFor returns the set that a write's row goes in, or nil if it has none.
func (a *assembler) setFor(w *write) *set {
	switch w.verb {
	case void:
		return nil
	case Truncate:
		a.sets = append(a.sets, &set{Statement: w.statement(), level: w.level})
		return nil
	}
	t := w.route.Target
	a.shape = w.shape(a.shape[:0])
	s := a.last[t]
	if w.verb == Insert && w.draws() {
		// These must stay in order, so they join only the set of the insert before.
		if s = a.lastDraw[t]; s == nil || s.level != w.level || s.shape != string(a.shape) {
			s = a.open(t, w.level)
			a.lastDraw[t], a.last[t] = s, s
		}
	} else if s == nil || s.level != w.level || s.shape != string(a.shape) {
		if s = a.byKey[setKey{t, w.level, string(a.shape)}]; s == nil {
			s = a.open(t, w.level)
			a.byKey[setKey{t, w.level, s.shape}] = s
		}
		a.last[t] = s
	}
	s.size++
	return s
}

func (a *assembler) open(t *Table, level int32) *set {
	s := &set{level: level, shape: string(a.shape)}
	if last := a.last[t]; last != nil && last.shape == s.shape {
		s.Statement = last.Statement
	} else {
		s.Statement = newStatement(t, a.shape)
	}
	a.sets = append(a.sets, s)
	return s
}

// rankByForeignKeys ranks each table above the parents that the database holds it to.
func rankByForeignKeys(tables map[*Table]*set) map[trail.Name]int {
	ranks := map[trail.Name]int{}
	// A cycle would never settle, so the passes are counted.
	for pass, changed := 0, true; changed && pass < len(tables); pass++ {
		changed = false
		for t := range tables {
			for _, k := range t.References {
				if parent := k.Parent.Table; !k.Audited && parent != t.Name && ranks[t.Name] <= ranks[parent] {
					ranks[t.Name], changed = ranks[parent]+1, true
				}
			}
		}
	}
	return ranks
}

// sortByKey puts items roughly in the order of an index on one column, so that the database walks it once.
func sortByKey[T any](items []T, t *Table, column int, image func(T) trail.Row) {
	const tooFew = 16
	if len(items) < tooFew {
		return
	}
	// Each entry has the leading bits of a value above the item's index, so that plain integers are sorted.
	const indexBits = 24
	if len(items) >= 1<<indexBits {
		return
	}
	order := make([]uint64, len(items))
	for i, item := range items {
		order[i] = leadingBits(&t.Columns[column], image(item).At(column).Text, 64-indexBits)<<indexBits | uint64(i)
	}
	if slices.IsSorted(order) {
		return
	}
	slices.Sort(order)
	unsorted := slices.Clone(items)
	for i, entry := range order {
		items[i] = unsorted[entry&(1<<indexBits-1)]
	}
}

func leadingBits(c *Column, text string, bits int) uint64 {
	if c.Kind == trail.KindInt {
		n, _ := strconv.ParseUint(text, 10, 64)
		return n & (1<<bits - 1)
	}
	var head [8]byte
	copy(head[:], text)
	return binary.BigEndian.Uint64(head[:]) >> (64 - bits)
}
