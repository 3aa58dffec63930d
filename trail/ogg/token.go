package ogg

import "iter"

const (
	tokenHead = 4
	// infoLong marks a token in a table definition whose length takes four bytes.
	infoLong = 0x40
)

// fields takes big-endian fields off the front of a text. Reading past its end
// yields zeros and sets bad, so callers check once.
type fields struct {
	rest string
	bad  bool
}

func (f *fields) take(n int) string {
	if n > len(f.rest) {
		f.rest, f.bad = "", true
		return ""
	}
	taken := f.rest[:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) number(size int) int { return int(bigEndian(f.take(size))) }

// sized takes a u16 length and that many bytes.
func (f *fields) sized() string { return f.take(f.number(2)) }

func (f *fields) done() bool { return !f.bad && f.rest == "" }

// tokens yields each token's id and payload.
func (f *fields) tokens() iter.Seq2[byte, string] {
	return func(yield func(byte, string) bool) {
		for f.rest != "" {
			id, size := byte(f.number(1)), 2
			if f.number(1) == infoLong {
				size = 4
			}
			if payload := f.take(f.number(size)); f.bad || !yield(id, payload) {
				return
			}
		}
	}
}

// find follows a path of token ids, and returns nothing if one is missing.
func find(data string, path ...byte) string {
	if len(path) == 0 {
		return data
	}
	for id, payload := range (&fields{rest: data}).tokens() {
		if id == path[0] {
			return find(payload, path[1:]...)
		}
	}
	return ""
}

func bigEndian(b string) (n uint64) {
	for i := range len(b) {
		n = n<<8 | uint64(b[i])
	}
	return n
}
