package discard

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"github.com/cairn-cdc/cairn/apply"
)

// The staging file is a header and then entries. Numbers are big-endian.
//
//	header: magic (7), version (1), owner (16), first (8), base (8)
//	entry:  ID (8), length (8), CRC-32 of the text (4), text
//
// Owner is random, and is replaced by each Journal that opens the file. First
// is the offset of the first entry that may not have been copied, and base its
// offset in the discard file.
const (
	stageMagic   = "cairnds"
	stageVersion = 1
	ownerOffset  = 8
	ownerSize    = 16
	resumeOffset = ownerOffset + ownerSize
	headerSize   = resumeOffset + 16
	frameSize    = 20
)

var errNewerStage = errors.New("its staging file was written by a newer cairn")

// stage holds the entries whose commit is not yet known.
type stage struct {
	file  *os.File
	owner [ownerSize]byte
	// first and base are the header's; end is just past the last whole entry.
	first, base, end int64
	buffer           *bufio.Writer
}

func openStage(path string) (*stage, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	s := &stage{file: file, first: headerSize, end: headerSize, buffer: bufio.NewWriterSize(nil, bufferSize)}
	if err := s.adopt(); err != nil {
		_ = file.Close()
		return nil, err
	}
	return s, nil
}

// adopt takes over what an earlier owner left, up to any torn entry, which cannot have been committed.
func (s *stage) adopt() error {
	old, err := s.file.Stat()
	if err != nil {
		return err
	}
	var header [headerSize]byte
	if _, err := s.file.ReadAt(header[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if old.Size() > headerSize && string(header[:len(stageMagic)]) == stageMagic {
		if version := header[len(stageMagic)]; version > stageVersion {
			return fmt.Errorf("%w: %s has format %d", errNewerStage, s.file.Name(), version)
		}
		s.first = min(max(int64(binary.BigEndian.Uint64(header[resumeOffset:])), headerSize), old.Size())
		s.base, s.end = int64(binary.BigEndian.Uint64(header[resumeOffset+8:])), old.Size()
		whole := s.first
		err := s.each(func(offset, _ int64, text []byte) error {
			whole = offset + frameSize + int64(len(text))
			return nil
		})
		if err != nil && !errors.Is(err, errTorn) {
			return err
		}
		s.end = whole
	}
	_, _ = rand.Read(s.owner[:]) // never fails
	return cmp.Or(s.writeHeader(), s.file.Truncate(s.end))
}

func (s *stage) writeHeader() error {
	header := append(append([]byte(stageMagic), stageVersion), s.owner[:]...)
	header = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(header, uint64(s.first)), uint64(s.base))
	_, err := s.file.WriteAt(header, 0)
	return err
}

// checkOwner keeps a process that was paused, and has lost its group, from writing what its successor already has.
func (s *stage) checkOwner() error {
	var owner [ownerSize]byte
	if _, err := s.file.ReadAt(owner[:], ownerOffset); err != nil {
		return err
	}
	if owner != s.owner {
		return apply.ErrFenced
	}
	return nil
}

func (s *stage) empty() bool { return s.end == headerSize }

// batch is entries on their way into the stage.
type batch struct {
	*stage
	added int64
}

// begin starts a batch. If nothing else is staged, its copy will begin at base.
func (s *stage) begin(base int64) batch {
	if s.empty() {
		s.base = base
	}
	s.buffer.Reset(io.NewOffsetWriter(s.file, s.end))
	return batch{stage: s}
}

// add leaves errors to finish.
func (b *batch) add(id int64, text []byte) {
	frame := binary.BigEndian.AppendUint64(b.buffer.AvailableBuffer(), uint64(id))
	frame = binary.BigEndian.AppendUint64(frame, uint64(len(text)))
	_, _ = b.buffer.Write(binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(text)))
	_, _ = b.buffer.Write(text)
	b.added += frameSize + int64(len(text))
}

// finish makes the whole batch durable, or stages none of it.
func (b *batch) finish() error {
	if b.added == 0 {
		return nil
	}
	if err := cmp.Or(b.writeHeader(), b.buffer.Flush(), b.file.Sync()); err != nil {
		return errors.Join(err, b.file.Truncate(b.end))
	}
	b.end += b.added
	return nil
}

var errTorn = errors.New("its staging file is damaged")

// each calls visit for the entries that may not have been copied. The text is valid only during the call.
func (s *stage) each(visit func(offset, id int64, text []byte) error) error {
	r := bufio.NewReaderSize(io.NewSectionReader(s.file, s.first, s.end-s.first), bufferSize)
	var frame [frameSize]byte
	var text []byte
	for offset := s.first; offset < s.end; offset += frameSize + int64(len(text)) {
		if s.end-offset < frameSize {
			return errTorn
		}
		if _, err := io.ReadFull(r, frame[:]); err != nil {
			return err
		}
		length := binary.BigEndian.Uint64(frame[8:])
		if length == 0 || length > uint64(s.end-offset-frameSize) {
			return errTorn
		}
		text = append(text[:0], make([]byte, length)...)
		if _, err := io.ReadFull(r, text); err != nil {
			return err
		}
		if crc32.ChecksumIEEE(text) != binary.BigEndian.Uint32(frame[16:]) {
			return errTorn
		}
		if err := visit(offset, int64(binary.BigEndian.Uint64(frame[:])), text); err != nil {
			return err
		}
	}
	return nil
}

// resumeAt records that the entries before first are copied, and that it goes to base.
func (s *stage) resumeAt(first, base int64) error {
	s.first, s.base = first, base
	return cmp.Or(s.writeHeader(), s.file.Sync())
}

// clear need not be durable: entries that come back are found to be copied, or are again not committed.
func (s *stage) clear() error {
	if err := s.file.Truncate(headerSize); err != nil {
		return err
	}
	s.first, s.end = headerSize, headerSize
	return nil
}

func (s *stage) close() error { return s.file.Close() }
