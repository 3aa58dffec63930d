package verify

import (
	"encoding/binary"
	"fmt"
	"os"
)

const (
	// A key's range is the first bits of its hash, and its shelf the first of those.
	rangeBits  = 16
	shelfBits  = 8
	chunkBytes = 16 << 10
)

// sum is the hash of a bag of rows.
type sum struct {
	rows int64
	hash uint64
}

func (s *sum) add(d digest) { s.rows, s.hash = s.rows+1, s.hash+d.row }

// spool keeps digests in a file that has no name, so that one shelf can be read back at a time.
type spool struct {
	file    *os.File
	size    int64
	rows    int64
	ranges  [1 << rangeBits]sum
	shelves [1 << shelfBits]shelf
}

// shelf holds the digests of some neighbouring ranges: chunks in the file, then a tail in memory.
type shelf struct {
	chunks []chunk
	tail   []byte
}

type chunk struct {
	offset int64
	size   int
}

func newSpool(dir string) (*spool, error) {
	file, err := os.CreateTemp(dir, "verify-")
	if err != nil {
		return nil, err
	}
	return &spool{file: file}, os.Remove(file.Name())
}

func rangeOf(key uint64) int { return int(key >> (64 - rangeBits)) }

func (s *spool) add(d digest) error {
	s.rows++
	s.ranges[rangeOf(d.key)].add(d)
	sh := &s.shelves[d.key>>(64-shelfBits)]
	sh.tail = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(sh.tail, d.key), d.row)
	sh.tail = append(binary.AppendUvarint(sh.tail, uint64(len(d.label))), d.label...)
	if len(sh.tail) < chunkBytes {
		return nil
	}
	if _, err := s.file.Write(sh.tail); err != nil {
		return fmt.Errorf("keep the rows' digests: %w", err)
	}
	sh.chunks = append(sh.chunks, chunk{s.size, len(sh.tail)})
	s.size, sh.tail = s.size+int64(len(sh.tail)), sh.tail[:0]
	return nil
}

// each visits the digests on one shelf.
func (s *spool) each(shelf int, visit func(digest)) error {
	decode := func(data []byte) {
		for len(data) > 0 {
			size, n := binary.Uvarint(data[16:])
			label := data[16+n:][:size]
			visit(digest{key: binary.LittleEndian.Uint64(data), row: binary.LittleEndian.Uint64(data[8:]), label: label})
			data = data[16+n+len(label):]
		}
	}
	var buffer []byte
	for _, c := range s.shelves[shelf].chunks {
		buffer = append(buffer[:0], make([]byte, c.size)...)
		if _, err := s.file.ReadAt(buffer, c.offset); err != nil {
			return fmt.Errorf("read the rows' digests back: %w", err)
		}
		decode(buffer)
	}
	decode(s.shelves[shelf].tail)
	return nil
}
