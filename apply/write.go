package apply

import "github.com/cairn-cdc/cairn/trail"

// void is the verb of a planned write that came to nothing.
const void = Call + 1

// write is one change to one row, on its way into a Statement.
type write struct {
	verb Verb
	// mover says that it may take or free a value of a unique constraint besides the key.
	mover bool
	// level orders it in a plan.
	level int32
	route *route
	cause *op
	// old finds the row, and has the values for guard; new is what to set.
	old, new trail.Row
	// guard lists columns, besides the key, whose values the write must find.
	guard []int
	// tables are those that a Truncate empties.
	tables []*Table
}

// The roles of a column in a statement.
const (
	roleSet byte = 1 << iota
	roleMatch
	roleGuard
)

// shape appends what two writes to a table must share to go in one statement:
// each column's roles, then whether the key is unique, then the verb.
func (w *write) shape(dst []byte) []byte {
	r, first := w.route, len(dst)
	columns := r.Target.Columns
	dst = append(dst, make([]byte, len(columns))...)
	roles, verb := dst[first:], w.verb
	if verb != Insert && verb != Call {
		w.markFinders(roles)
	}
	sets := false
	for c := range w.new {
		// A column that finds the row and keeps its value needs no setting.
		if v := &w.new[c]; v.State != trail.Absent && (roles[c] == 0 || *v != w.old.At(c)) {
			roles[c] |= roleSet
			sets = true
		}
	}
	if verb == Update && !sets && r.NoOps == ApplyNoOps && r.Target.Reactive {
		sets = w.markUnchanged(roles)
	}
	for _, c := range w.guard {
		roles[c] |= roleGuard
	}
	if verb == Update && !sets {
		verb = ExpectPresent
	}
	unique := byte(0)
	if r.identity != nil {
		unique = 1
	}
	return append(dst, unique, byte(verb))
}

// markUnchanged has an update set its columns to the values that they have, and reports whether it may set any.
func (w *write) markUnchanged(roles []byte) (sets bool) {
	for c, v := range w.new {
		if v.State != trail.Absent && w.route.Target.Columns[c].Default != IdentityAlways {
			roles[c] |= roleSet
			sets = true
		}
	}
	return sets
}

func (w *write) markFinders(roles []byte) {
	r := w.route
	mark := func(c int) {
		roles[c] = roleGuard
		if r.Target.Columns[c].NotNull || r.identity != nil && len(r.identity.Columns) == len(r.Key) {
			roles[c] = roleMatch
		}
	}
	for _, c := range r.Key {
		mark(c)
	}
	for c := 0; len(r.Key) == 0 && c < len(w.old); c++ {
		if r.findsBy(w.old, c) {
			mark(c)
		}
	}
}

// newStatement returns the statement, as yet without rows, for a shape.
func newStatement(t *Table, shape []byte) Statement {
	n := len(t.Columns)
	s := Statement{Verb: Verb(shape[n+1]), Table: t, Unique: shape[n] == 1}
	for c, role := range shape[:n] {
		if role&roleSet != 0 {
			s.Set = append(s.Set, c)
		}
		if role&roleMatch != 0 {
			s.Match = append(s.Match, c)
		}
		if role&roleGuard != 0 {
			s.Guard = append(s.Guard, c)
		}
	}
	return s
}

// statement returns the write as a statement of its own.
func (w *write) statement() Statement {
	if w.verb == Truncate {
		return Statement{Verb: Truncate, Table: w.tables[0], Tables: w.tables}
	}
	s := newStatement(w.route.Target, w.shape(nil))
	s.Rows = []Write{w.row()}
	return s
}

func (w *write) row() Write { return Write{Old: w.old, New: w.new, cause: w.cause} }

// lookup returns the Lookup, as yet without keys, that finds rows as an image of this shape does.
func (r *route) lookup(image trail.Row, guard, columns []int) Lookup {
	w := write{verb: ExpectPresent, route: r, old: image, guard: guard}
	return Lookup{Table: r.Target, Where: newStatement(r.Target, w.shape(nil)).Where, Columns: columns}
}
