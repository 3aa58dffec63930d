package verify

import (
	"cmp"
	"errors"
	"os"
	"slices"
)

// mostRows is how many rows' digests are matched in memory at once.
const mostRows = 200_000

// digests are those of one pair's two sides, and the keys that are in flight.
type digests struct{ source, target, changed *spool }

func newDigests(dir string) (_ *digests, err error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	d := &digests{}
	for _, s := range []**spool{&d.source, &d.target, &d.changed} {
		if *s, err = newSpool(dir); err != nil {
			d.close()
			return nil, err
		}
	}
	return d, nil
}

func (d *digests) close() {
	for _, s := range []*spool{d.source, d.target, d.changed} {
		if s != nil {
			_ = s.file.Close()
		}
	}
}

func (d *digests) equal() bool { return d.source.ranges == d.target.ranges }

// explain finds the keys that make ranges differ, and lists the first maxKeys of them.
func (d *digests) explain(t *Table, maxKeys int) error {
	const perShelf = 1 << (rangeBits - shelfBits)
	for shelf := range 1 << shelfBits {
		var rows int64
		for r := shelf * perShelf; r < (shelf+1)*perShelf; r++ {
			if d.source.ranges[r] != d.target.ranges[r] {
				rows += d.source.ranges[r].rows + d.target.ranges[r].rows
			}
		}
		// A shelf with too many rows in doubt is read once for each share of its keys.
		shares := uint64((rows + mostRows - 1) / mostRows)
		for share := range shares {
			if err := d.match(t, maxKeys, shelf, func(key uint64) bool { return key%shares == share }); err != nil {
				return err
			}
		}
	}
	// Shorter first puts numbers in their order.
	slices.SortFunc(t.Differences, func(a, b Difference) int { return cmp.Or(len(a.Key)-len(b.Key), cmp.Compare(a.Key, b.Key)) })
	return nil
}

// suspect is a key in a range that differs.
type suspect struct {
	source, target sum
	inFlight       bool
}

// match compares, key by key, one share of the differing ranges on a shelf.
func (d *digests) match(t *Table, maxKeys, shelf int, inShare func(key uint64) bool) error {
	suspects := map[uint64]suspect{}
	gather := func(from *spool, note func(*suspect, digest)) error {
		var s suspect
		return from.each(shelf, func(row digest) {
			if r := rangeOf(row.key); d.source.ranges[r] != d.target.ranges[r] && inShare(row.key) {
				s = suspects[row.key]
				note(&s, row)
				suspects[row.key] = s
			}
		})
	}
	judge := func(row digest) {
		s := suspects[row.key]
		switch delete(suspects, row.key); {
		case s.source == s.target:
		case s.inFlight:
			t.InFlight++
		default:
			if t.Differing++; len(t.Differences) < maxKeys {
				t.Differences = append(t.Differences, s.difference(string(row.label)))
			}
		}
	}
	return errors.Join(
		gather(d.source, func(s *suspect, row digest) { s.source.add(row) }),
		gather(d.target, func(s *suspect, row digest) { s.target.add(row) }),
		d.changed.each(shelf, func(row digest) {
			if s, ok := suspects[row.key]; ok {
				s.inFlight = true
				suspects[row.key] = s
			}
		}),
		d.source.each(shelf, judge),
		d.target.each(shelf, judge),
	)
}

func (s suspect) difference(key string) Difference {
	d := Difference{Key: key, Kind: "different", SourceRows: s.source.rows, TargetRows: s.target.rows}
	if d.SourceRows > d.TargetRows {
		d.Kind = "missing"
	} else if d.SourceRows < d.TargetRows {
		d.Kind = "extra"
	}
	return d
}
