package verify

import (
	"encoding/binary"
	"hash/maphash"
	"strings"

	"github.com/cairn-cdc/cairn/trail"
)

// seed differs for each run, so that no two rows collide twice.
var seed = maphash.MakeSeed()

// labelledBytes is how much of each value a label shows.
const labelledBytes = 120

// digest stands for one row. In a bag the whole row is the key.
type digest struct {
	key, row uint64
	// label shows the key. It is good until the hasher's next call.
	label []byte
}

// hasher digests rows that are in the target's column order.
type hasher struct {
	key, rest   []field
	text, label []byte
}

// field is a compared column.
type field struct {
	column      int
	name        string
	meaning     meaning
	emptyIsNull bool
}

func (p *pair) newHasher() *hasher {
	h := &hasher{}
	isKey := map[int]bool{}
	for _, c := range p.key {
		isKey[c] = true
	}
	for _, c := range p.compared {
		to := &p.target.Columns[c]
		f := field{column: c, name: to.Name, meaning: meaningOf(p.mirrors[0].Columns[c], to), emptyIsNull: to.EmptyIsNull}
		if isKey[c] || len(p.key) == 0 {
			h.key = append(h.key, f)
		} else {
			h.rest = append(h.rest, f)
		}
	}
	return h
}

func (h *hasher) digest(row trail.Row) digest {
	d := digest{key: h.keyOf(row, nil)}
	for i := range h.rest {
		h.append(&h.rest[i], row.At(h.rest[i].column))
	}
	h.label = h.label[:0]
	for i := range h.key {
		if i > 0 {
			h.label = append(h.label, ", "...)
		}
		h.label = append(append(h.label, h.key[i].name...), '=')
		switch v := row.At(h.key[i].column); {
		case v.State != trail.Present:
			h.label = append(h.label, "NULL"...)
		case len(v.Text) > labelledBytes:
			h.label = append(append(h.label, strings.ToValidUTF8(v.Text[:labelledBytes], "")...), "..."...)
		default:
			h.label = append(h.label, v.Text...)
		}
	}
	d.row, d.label = maphash.Bytes(seed, h.text), h.label
	return d
}

// keyOf hashes a row's key. rest supplies what the row leaves out.
func (h *hasher) keyOf(row, rest trail.Row) uint64 {
	h.text = h.text[:0]
	for i := range h.key {
		v := row.At(h.key[i].column)
		if v.State == trail.Absent {
			v = rest.At(h.key[i].column)
		}
		h.append(&h.key[i], v)
	}
	return maphash.Bytes(seed, h.text)
}

// append puts a value's length before it, so that no two rows run together to the same bytes.
func (h *hasher) append(f *field, v trail.Value) {
	if v.State != trail.Present || f.emptyIsNull && v.Text == "" {
		h.text = append(h.text, 0)
		return
	}
	text := f.meaning(v.Text)
	h.text = append(binary.AppendUvarint(h.text, uint64(len(text))+1), text...)
}
