package trail

import (
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"unsafe"
)

// spoolBlock is how much a Spool keeps in memory.
const spoolBlock = 1 << 20

// Spool holds the changes of a transaction that cannot be begun yet, because
// its source gives the CSN last. What does not fit a block of memory goes to a
// nameless file beside the trail.
type Spool struct {
	prefix string
	count  int
	tables []*Table
	index  map[*Table]int
	// blocks are the sizes of the blocks in overflow, which precede block.
	blocks   []int
	overflow *os.File
	block    []byte

	// What All yields.
	rec           Record
	before, after Row
}

// NewSpool returns an empty Spool for the Writer's trail.
func (w *Writer) NewSpool() *Spool { return &Spool{prefix: w.layout.Path, index: map[*Table]int{}} }

// Len returns the number of changes held.
func (s *Spool) Len() int { return s.count }

// Add copies a change. Like Writer.Append, it keeps only the record's Table.
func (s *Spool) Add(rec *Record) error {
	if err := checkChange(rec); err != nil {
		return err
	}
	table, known := s.index[rec.Table]
	if !known {
		table = len(s.tables)
		s.index[rec.Table], s.tables = table, append(s.tables, rec.Table)
	}
	s.block = appendImages(appendNumber(append(s.block, changeType(rec)), table), rec)
	if s.count++; len(s.block) >= spoolBlock {
		if err := s.spill(); err != nil {
			return fmt.Errorf("spool a large transaction: %w", err)
		}
	}
	return nil
}

func (s *Spool) spill() (err error) {
	if s.overflow == nil {
		if s.overflow, err = os.CreateTemp(filepath.Dir(s.prefix), ".spool"); err != nil {
			return err
		}
		if err := os.Remove(s.overflow.Name()); err != nil {
			return err
		}
	}
	_, err = s.overflow.Write(s.block)
	s.blocks, s.block = append(s.blocks, len(s.block)), s.block[:0]
	return err
}

// All yields the changes in order. A record and its values are valid only until the next is yielded.
func (s *Spool) All() iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		var (
			block  []byte
			offset int64
		)
		for _, size := range s.blocks {
			block = slices.Grow(block[:0], size)[:size]
			if _, err := io.ReadFull(io.NewSectionReader(s.overflow, offset, int64(size)), block); err != nil {
				yield(nil, fmt.Errorf("read back a large transaction: %w", err))
				return
			}
			if offset += int64(size); !s.yieldBlock(block, yield) {
				return
			}
		}
		s.yieldBlock(s.block, yield)
	}
}

func (s *Spool) yieldBlock(block []byte, yield func(*Record, error) bool) bool {
	p := payload{data: unsafe.String(unsafe.SliceData(block), len(block))}
	for p.at < len(p.data) {
		kind := byte(p.number())
		s.rec = Record{Op: Op(kind & typeMask), Table: s.tables[p.number()], Before: p.rowInto(&s.before), After: p.rowInto(&s.after)}
		if kind&flagTokens != 0 {
			s.rec.Tokens = p.tokens()
		}
		if !yield(&s.rec, nil) {
			return false
		}
	}
	return true
}

// rowInto reads a row into storage that is used again.
func (p *payload) rowInto(storage *Row) Row {
	n := int(p.number()) - 1
	if n < 0 {
		return nil
	}
	*storage = slices.Grow((*storage)[:0], n+1)[:n]
	for i := range n {
		(*storage)[i] = p.value()
	}
	return *storage
}

// Reset empties the Spool and frees its file.
func (s *Spool) Reset() {
	if s.overflow != nil {
		s.overflow.Close()
	}
	for _, table := range s.tables {
		delete(s.index, table)
	}
	s.count, s.tables, s.blocks, s.overflow, s.block = 0, s.tables[:0], nil, nil, s.block[:0]
}
