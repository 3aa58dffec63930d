package trail

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strings"
	"time"
)

const (
	magic         = "CAIRNTRL"
	formatVersion = 1
	headerSize    = 60
	flagAfterCut  = 1

	fileMode = 0o640
	dirMode  = 0o750
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// header is the start of a file; the package comment explains its fields.
type header struct {
	flags                   uint16
	id                      [16]byte
	seqno                   int64
	settled, sealed, latest int64
}

func (h *header) encode() []byte {
	b := le.AppendUint16(le.AppendUint16([]byte(magic), formatVersion), h.flags)
	b = le.AppendUint32(append(b, h.id[:]...), uint32(h.seqno))
	for _, n := range []int64{h.settled, h.sealed, h.latest} {
		b = le.AppendUint64(b, uint64(n))
	}
	return le.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

func (h *header) decode(b []byte) bool {
	h.flags, h.id, h.seqno = le.Uint16(b[10:]), [16]byte(b[12:]), int64(le.Uint32(b[28:]))
	h.settled, h.sealed, h.latest = int64(le.Uint64(b[32:])), int64(le.Uint64(b[40:])), int64(le.Uint64(b[48:]))
	return le.Uint32(b[56:]) == crc32.Checksum(b[:56], castagnoli)
}

func (h *header) identity() ID { return ID(hex.EncodeToString(h.id[:])) }

// promised is how long the file was when its header was last written.
func (h *header) promised() int64 { return max(h.settled, h.sealed, headerSize) }

// checksum returns the checksum of the frame that lies at rba.
func (h *header) checksum(frame []byte, rba int64) uint32 {
	const spread = 0x9e3779b1
	return crc32.Update(le.Uint32(h.id[:])+uint32(h.seqno)*spread+uint32(rba), castagnoli, frame[4:])
}

// file is an open trail file, with its header and size as they were last seen.
type file struct {
	*os.File
	header
	// number is the seqno of positions in it, which for a lone file is 0.
	number  int64
	size    int64
	changed time.Time
}

// headless says that the file is cut inside its header, which is then all zero.
func (f *file) headless() bool { return f.size < headerSize }

func (f *file) short() bool { return f.size < f.promised() }

func openFile(path string, number int64, flag int) (*file, error) {
	handle, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return nil, fmt.Errorf("open the trail: %w", err)
	}
	f := &file{File: handle, number: number}
	if err := f.load(); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// load reads the header and then the size, so that a growing file never looks short.
func (f *file) load() error {
	const tries = 4 // a read can overlap the writer's rewrite of the header
	for try := 1; ; try++ {
		b := make([]byte, headerSize)
		n, err := f.ReadAt(b, 0)
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return fmt.Errorf("read the trail: %w", err)
		case !strings.HasPrefix(magic, string(b[:min(n, len(magic))])):
			return f.damage(0, "its start is overwritten, or it is not a trail in cairn's format")
		case n < headerSize:
			f.header, f.size = header{}, int64(n)
			return nil
		}
		intact := f.decode(b)
		if version := le.Uint16(b[8:]); version > formatVersion && intact {
			return &VersionError{File: f.Name(), Version: int(version)}
		} else if version != formatVersion {
			return f.damage(0, fmt.Sprintf("it has format version %d and this cairn reads version %d; "+
				"if a newer cairn wrote it, upgrade", version, formatVersion))
		}
		if intact {
			break
		}
		if try == tries {
			return f.damage(0, "the header's checksum is wrong")
		}
		time.Sleep(time.Duration(try*try) * time.Millisecond)
	}
	info, err := f.Stat()
	if err != nil {
		return fmt.Errorf("read the trail: %w", err)
	}
	f.size, f.changed = info.Size(), info.ModTime()
	return nil
}

// belongs checks that the file is in its place in the trail with an identity, which may be unknown.
func (f *file) belongs(id ID) error {
	switch {
	case f.headless():
		return nil
	case id != "" && f.identity() != id:
		return f.damage(0, fmt.Sprintf("it belongs to trail %s, not to %s: the trail was made anew, or files were mixed up",
			f.identity(), id))
	case f.seqno != f.number:
		return f.damage(0, fmt.Sprintf("it was written as seqno %d and has been renamed", f.seqno))
	}
	return nil
}

func (f *file) position(rba int64) Position { return Position{Seqno: f.number, RBA: rba} }

func (f *file) damage(rba int64, reason string) error {
	const shown = 64
	b := make([]byte, shown)
	n, _ := f.ReadAt(b, rba) // the bytes only illustrate the error
	return &DamageError{File: f.Name(), Pos: f.position(rba), Reason: reason, Bytes: b[:n]}
}

func (f *file) writeHeader() error {
	_, err := f.WriteAt(f.encode(), 0)
	return err
}

// commitHeader writes the header and makes it durable.
func (f *file) commitHeader() error {
	if err := f.writeHeader(); err != nil {
		return err
	}
	return f.Sync()
}
