package apply

import (
	"slices"

	"github.com/cairn-cdc/cairn/trail"
)

// none is the index of no write.
const none = -1

// row is what a plan knows of one key, after the ops planned so far.
type row struct {
	// key is an image that has the row's key.
	key trail.Row
	// known has the values that the row is known to hold.
	known trail.Row
	// write is the row's last write if later ones may fold into it, or none.
	write int32
	// level is the lowest for a further write.
	level int32
	// exists says that the row is there; of a bucket, that its last write is an insert.
	exists bool
}

// keyOf spells the columns that tell a table's rows apart. It returns the
// first column whose value the target may compare in another way, or -1.
// A spelling of several columns is left in p.key, and copied only for a new row.
func (p *planner) keyOf(t *tablePlan, image trail.Row, columns []int) (single string, doubted int) {
	if len(columns) == 1 && t.tracking == tracked {
		c := columns[0]
		v := image.At(c)
		text, ok := t.table.Columns[c].canonical(v.Text)
		if !ok || v.State != trail.Present {
			return "", c
		}
		p.key = p.key[:0]
		return text, -1
	}
	p.key, doubted = appendKey(p.key[:0], t.table, image, columns)
	return "", doubted
}

// at returns the index of the row with the key that keyOf has just spelled.
func (t *tablePlan) at(single string, several []byte) (int32, bool) {
	if len(several) > 0 {
		i, ok := t.index[string(several)]
		return i, ok
	}
	i, ok := t.index[single]
	return i, ok
}

func (t *tablePlan) addRow(single string, several []byte, r row) int32 {
	if len(several) > 0 {
		single = string(several)
	}
	if t.index == nil {
		t.index = map[string]int32{}
	}
	i := int32(len(t.rows))
	t.index[single], t.rows = i, append(t.rows, r)
	return i
}

// bucket returns the index of an image's bucket.
func (p *planner) bucket(t *tablePlan, image trail.Row) (int32, error) {
	single, doubted := p.keyOf(t, image, t.bucket)
	if doubted >= 0 {
		t.bucket = slices.DeleteFunc(slices.Clone(t.bucket), func(c int) bool { return c == doubted })
		return 0, errReplan
	}
	if i, ok := t.at(single, p.key); ok {
		return i, nil
	}
	return t.addRow(single, p.key, row{write: none}), nil
}

// meet returns the index of an image's row, and whether anything is known of it.
// A row that an open plan has touched starts in the state that it is left in there.
func (p *planner) meet(t *tablePlan, image trail.Row) (i int32, known bool, err error) {
	single, doubted := p.keyOf(t, image, t.key)
	if doubted >= 0 {
		t.doubt = patience
		return 0, false, errReplan
	}
	if i, ok := t.at(single, p.key); ok {
		return i, true, nil
	}
	r := row{key: image, write: none, level: p.base(t)}
	for _, earlier := range t.earlier {
		if j, ok := earlier.at(single, p.key); ok {
			r.exists, r.known, r.level, known = earlier.rows[j].exists, earlier.rows[j].known, max(r.level, 1), true
			break
		}
	}
	return t.addRow(single, p.key, r), known, nil
}

// touch returns the index of an image's row. Of a new one it assumes what is expected, and plans the proof.
func (p *planner) touch(t *tablePlan, r *route, image trail.Row, expected Verb) (int32, error) {
	i, known, err := p.meet(t, image)
	if err == nil && !known {
		t.rows[i].exists = expected == ExpectPresent
		p.expect(&t.rows[i], r, expected)
	}
	return i, err
}

func (p *planner) expect(row *row, r *route, expected Verb) {
	row.write = p.add(&write{verb: expected, level: row.level, route: r, old: row.key})
	row.level++
}

// unknownAmong returns those of some columns that an image has and known lacks,
// and whether the two differ in any other. The list must not be changed.
func (t *tablePlan) unknownAmong(known, image trail.Row, columns []int) (unknown []int, differs bool) {
	var scratch [16]int
	found := scratch[:0]
	for _, c := range columns {
		switch v, k := image.At(c), known.At(c); {
		case v.State == trail.Absent || v == k || slices.Contains(t.key, c):
		case k.State == trail.Absent:
			found = append(found, c)
		default:
			return nil, true
		}
	}
	if len(found) == 0 {
		return nil, false
	}
	if !slices.Equal(found, t.guard) {
		t.guard = slices.Clone(found)
	}
	return t.guard, false
}

// assume has the row's write prove that it holds an image's values in some
// columns, which nothing in the plan has set. It reports whether that can be done.
func (p *planner) assume(t *tablePlan, i int32, r *route, image trail.Row, columns []int) bool {
	if len(columns) == 0 {
		return true
	}
	if slices.ContainsFunc(columns, func(c int) bool { return t.table.Columns[c].Incomparable }) {
		return false
	}
	row := &t.rows[i]
	if row.write == none {
		p.expect(row, r, ExpectPresent)
	}
	w := &p.plan.writes[row.write]
	switch {
	case w.verb == Insert || slices.ContainsFunc(columns, func(c int) bool { return slices.Contains(w.guard, c) }):
		return false
	case len(w.guard) == 0 && agree(image, w.old, t.key):
		w.old, w.guard = image, columns
	default:
		w.old, w.guard = overlay(only(image, columns), w.old), slices.Concat(w.guard, columns)
	}
	return true
}
