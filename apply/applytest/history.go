package applytest

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

type dice struct{ *rand.Rand }

// oneIn is never true for 0.
func (d dice) oneIn(n int) bool { return n > 0 && d.IntN(n) == 0 }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// history is a random target, parameter file and trail, with the model's outcome.
type history struct {
	model
	given        contents
	transactions []transaction
	// clean says that no record meets an error, collision or conflict, and reuses that rows change unique values.
	clean, reuses bool

	dice
	sources map[*shape]*trail.Table
	// busy are the tables that change, and keys is how many different keys each has.
	busy []*shape
	keys int
	// drift is how rarely a record disagrees with the target's rows, and spoil how rarely it has a bad value.
	drift, spoil int
	// orphans allows violations of the foreign key.
	orphans bool
	serial  int
}

// A parent and its child that no record changes, and a parent that never exists.
const pinned, ghost = -1, -2

// newHistory runs the model as it goes, so that records can fit the target's rows, or miss them on purpose.
func newHistory(seed uint64, sources map[*shape]*trail.Table, ignoresLengths bool) *history {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	h := &history{dice: d, sources: sources, clean: seed%4 == 0, reuses: d.oneIn(2), keys: pick(d, 4, 20, 100, 400)}
	h.store = store{rows: map[*shape]map[string][]trail.Row{}, ignoresLengths: ignoresLengths}
	h.settings, h.counts, h.orphans = randomSettings(d), map[string]apply.Counts{}, !h.clean && d.oneIn(3)
	h.fill()
	tables := [][]*shape{{parent, child}, {parent}, {item}, {pair}, {word}, {heap}, {stock}}
	for range pick(d, 1, 2, 3, 9) {
		h.busy = append(h.busy, pick(d, tables...)...)
	}
	length, largest := pick(d, 60, 300, 600, 1500), pick(d, 3, 12, 12, 120)
	for made := 0; made < length; {
		if !h.clean && (made == 0 || d.oneIn(length/largest+1)) {
			h.drift, h.spoil = pick(d, 0, 2, 10, 100), pick(d, 0, 8, 40, 200)
		}
		size := 1 + d.IntN(pick(d, largest, 4))
		h.transact(size)
		made += size
	}
	h.tables = h.contents()
	return h
}

func (h *history) fill() {
	h.add(parent, trail.Row{integer(pinned), integer(0), trail.NullValue()})
	h.add(child, trail.Row{integer(pinned), integer(0), integer(pinned)})
	for _, t := range []*shape{parent, child, item, pair, word, heap, stock} {
		for range h.keys / 2 {
			row := h.row(t, h.key(t))
			if h.write(t, nil, row) == 0 && t == word {
				h.write(twin, nil, row)
			}
		}
	}
	h.given, h.undo = h.contents(), nil
}

// transact adds a transaction of up to so many changes. One that abends is mostly left out, or few histories would get far.
func (h *history) transact(size int) {
	var txn transaction
	var steps []step
	for range size {
		mark := len(h.undo)
		var more []step
		records := h.records()
		for i, rec := range records {
			more = append(more, h.try(rec, len(txn)+i+1)...)
		}
		if h.predictable(records[0], steps, more) {
			txn, steps = append(txn, records...), append(steps, more...)
		} else {
			h.rollBack(mark)
		}
	}
	if len(txn) == 0 || h.abend == 0 && abends(steps) && !h.oneIn(10) {
		h.rollBack(0)
		return
	}
	h.transactions = append(h.transactions, txn)
	if h.abend == 0 {
		h.commit(steps)
	}
	h.rollBack(0)
}

// predictable reports whether a record's steps can follow others in a transaction. Foreign
// keys may be judged as late as the target's commit, so the only violations allowed are those
// that nothing repairs, in a transaction that has no other error to come before or after them.
func (h *history) predictable(rec trail.Record, earlier, steps []step) bool {
	fails := func(s step) bool { return s.err != 0 }
	violates := func(s step) bool { return s.err == errpolicy.ParentMissing || s.err == errpolicy.ChildrenExist }
	switch {
	case h.clean:
		return !slices.ContainsFunc(steps, func(s step) bool {
			c := s.counts
			return fails(s) || c.InsertCollisions+c.UpdateCollisions+c.DeleteCollisions+slices.Max(c.Conflicts[:]) > 0
		})
	case h.spoil != 0 && slices.ContainsFunc(steps, abendsOnKey):
		return false
	case slices.ContainsFunc(steps, violates):
		lasting := rec.After.At(2) == integer(ghost) || rec.Before.At(0) == integer(pinned)
		return lasting && !slices.ContainsFunc(earlier, fails)
	}
	return !slices.ContainsFunc(steps, fails) || !slices.ContainsFunc(earlier, violates)
}

// abendsOnKey reports whether a duplicate or missing row abends. If the record has a bad value too, either error may come first.
func abendsOnKey(s step) bool {
	return s.action == errpolicy.Abend && (s.err == errpolicy.DuplicateKey || s.err == errpolicy.RowMissing)
}

// records returns the next change, or the two truncates of parent and child.
func (h *history) records() []trail.Record {
	t := pick(h.dice, h.busy...)
	related := t == parent || t == child
	truncate := func(t *shape) trail.Record { return trail.Record{Op: trail.OpTruncate, Table: h.sources[t]} }
	switch {
	case related && h.orphans && h.oneIn(40):
		h.serial++
		orphan := trail.Row{integer(ghost - h.serial), integer(0), integer(ghost)}
		return []trail.Record{pick(h.dice,
			trail.Record{Op: trail.OpDelete, Table: h.sources[parent], Before: trail.Row{integer(pinned)}},
			trail.Record{Op: trail.OpInsert, Table: h.sources[child], After: orphan})}
	case !h.oneIn(400):
		return []trail.Record{h.change(t)}
	case !related:
		return []trail.Record{truncate(t)}
	case !h.orphans:
		return []trail.Record{truncate(parent), truncate(child)}
	}
	return []trail.Record{h.change(t)}
}

func (h *history) change(t *shape) trail.Record {
	key := h.key(t)
	rec := trail.Record{Op: trail.OpInsert, Table: h.sources[t], After: h.row(t, key)}
	rec.Before = h.find(t, either(t == heap, rec.After, key))
	if h.oneIn(h.drift) {
		rec.Before = either(rec.Before == nil || t == stock && h.oneIn(2), rec.After, nil)
	} else if t == heap && h.oneIn(3) {
		rec.Before = nil
	}
	switch {
	case rec.Before == nil:
	case h.oneIn(4):
		rec.Op, rec.After = trail.OpDelete, nil
	default:
		rec.Op, rec.After = trail.OpUpdate, h.row(t, h.movedKey(t, key))
	}
	if t == item && rec.Op == trail.OpUpdate && !h.reuses {
		rec.After[2] = rec.Before[2]
	}
	// Filters, conflicts and keyless rows need whole images.
	if rec.Before != nil && t != word && t != stock && t != heap {
		rec.Before = key
		if rec.After != nil && h.oneIn(2) {
			rec.After[t.keys+h.IntN(2)] = trail.Value{}
			rec.After[t.keys] = either(h.oneIn(10), trail.Value{}, rec.After[t.keys])
		}
	}
	if rec.After != nil && h.oneIn(h.spoil) {
		h.ruin(t, rec.After)
	}
	return rec
}

// movedKey returns the key that an update gives its row.
func (h *history) movedKey(t *shape, key trail.Row) trail.Row {
	if other := h.key(t); t != stock && h.oneIn(6) && (h.find(t, other) == nil || h.oneIn(h.drift)) {
		return other
	}
	return key
}

// key favours a few hot rows.
func (h *history) key(t *shape) trail.Row {
	n := h.IntN(pick(h.dice, h.keys, h.keys, 3))
	switch t {
	case heap:
		return nil
	case pair:
		return trail.Row{integer(n % 3), integer(n / 3)}
	case word:
		return trail.Row{trail.Text(fmt.Sprintf("%c%d", []rune("aAé")[n%3], n/3))}
	}
	return trail.Row{integer(n)}
}

func (h *history) row(t *shape, key trail.Row) trail.Row {
	last := trail.NullValue()
	switch {
	case h.oneIn(6):
	case t.last == shortText:
		last = trail.Text(pick(h.dice, "a", "b", "A", "abcd"))
	case t.last == upperBound:
		last = integer(either(h.oneIn(h.spoil), 3, 10) + h.IntN(5))
	case t.last == uniqueText:
		h.serial++
		if last = trail.Text(fmt.Sprint("u", h.IntN(h.keys))); !h.reuses || h.has(t, last) && !h.oneIn(h.drift) {
			last = trail.Text(fmt.Sprint("v", h.serial))
		}
	default:
		if id := h.key(parent); h.find(parent, id) != nil {
			last = id[0]
		}
	}
	return append(slices.Clone(key), integer(h.IntN(10)), last)
}

// ruin gives a row one value that its table may refuse.
func (h *history) ruin(t *shape, row trail.Row) {
	switch {
	case t.last == shortText && h.oneIn(3):
		row[t.keys+1] = trail.Text("abcde")
	case t != stock && h.oneIn(3):
		row[t.keys] = trail.NullValue()
	default:
		row[t.keys] = integer(either(t == pair, 99, -1))
	}
}
