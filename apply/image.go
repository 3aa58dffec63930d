package apply

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/trail"
)

// overlay returns top, with its absent columns taken from under. It copies only if it must.
func overlay(top, under trail.Row) trail.Row {
	out, copied := top, false
	for i, v := range under {
		if v.State == trail.Absent || top.At(i).State != trail.Absent {
			continue
		}
		if !copied {
			out, copied = make(trail.Row, max(len(top), len(under))), true
			copy(out, top)
		}
		out[i] = v
	}
	return out
}

// only returns a row with just some columns of another.
func only(row trail.Row, columns []int) trail.Row {
	out := make(trail.Row, len(row))
	for _, c := range columns {
		if c < len(row) {
			out[c] = row[c]
		}
	}
	return out
}

// hasAll reports whether none of the columns is absent.
func hasAll(row trail.Row, columns []int) bool {
	for _, c := range columns {
		if row.At(c).State == trail.Absent {
			return false
		}
	}
	return true
}

// agree reports whether two rows spell some columns alike.
func agree(a, b trail.Row, columns []int) bool {
	for _, c := range columns {
		if a.At(c) != b.At(c) {
			return false
		}
	}
	return true
}

// alters reports whether next gives one of the columns another spelling than it has in row.
func alters(next, row trail.Row, columns []int) bool {
	for _, c := range columns {
		if v := next.At(c); v.State != trail.Absent && v != row.At(c) {
			return true
		}
	}
	return false
}

// oldImage returns the image that finds a change's row.
func (r *route) oldImage(c *Change) trail.Row {
	switch {
	case len(r.Key) == 0 || hasAll(c.Before, r.Key):
		return c.Before
	case len(c.Before) == 0:
		return c.After
	default:
		return overlay(c.Before, only(c.After, r.Key))
	}
}

// finders returns the columns by which an image finds a row: the key, or else all that it has.
func (r *route) finders(image trail.Row) []int {
	if len(r.Key) > 0 {
		return r.Key
	}
	var columns []int
	for c := range image {
		if r.findsBy(image, c) {
			columns = append(columns, c)
		}
	}
	return columns
}

func (r *route) findsBy(image trail.Row, c int) bool {
	if len(r.Key) > 0 {
		return slices.Contains(r.Key, c)
	}
	return image.At(c).State != trail.Absent && !r.Target.Columns[c].Incomparable
}

// maxShown is the most bytes of a value that a message shows.
const maxShown = 60

// showKey spells the key of an op's row for a message.
func (r *route) showKey(changes []Change) string {
	if len(changes) == 0 || r.Target == nil {
		return ""
	}
	c := &changes[len(changes)-1]
	image := c.After
	if c.Op == trail.OpUpdate || c.Op == trail.OpDelete {
		image = r.oldImage(c)
	}
	var parts []string
	for _, i := range r.finders(image) {
		if v := image.At(i); v.State != trail.Absent {
			parts = append(parts, r.Target.Columns[i].Name+"="+showValue(v))
		}
	}
	return strings.Join(parts, ", ")
}

func showValue(v trail.Value) string {
	switch {
	case v.State == trail.Null:
		return "NULL"
	case len(v.Text) <= maxShown && isPlainNumber(v.Text):
		return v.Text
	case len(v.Text) > maxShown:
		return fmt.Sprintf("%q...", v.Text[:maxShown])
	default:
		return fmt.Sprintf("%q", v.Text)
	}
}
