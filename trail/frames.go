package trail

import (
	"errors"
	"fmt"
	"io"
	"unsafe"
)

const (
	frameHead = 9
	// chunkSize is how much is read at once, and so how much a kept value pins.
	chunkSize = 64 << 10
	// smallChunk is for look-ups of one frame.
	smallChunk = 1 << 10
)

var (
	errOverrun  = errors.New("a record runs past the end of the data")
	errChecksum = errors.New("a record's checksum is wrong")
)

func isBadFrame(err error) bool { return errors.Is(err, errOverrun) || errors.Is(err, errChecksum) }

// frames reads a file's frames from rba up to limit.
type frames struct {
	file       *file
	rba, limit int64
	chunk      int
	// ahead holds the bytes from rba on. A chunk is never written again once
	// it is read, which lets payloads be strings over it.
	ahead []byte
	// loaded counts the bytes of the chunks made.
	loaded int
}

// next returns the frame at rba and steps past it. After an error, rba is unchanged.
func (s *frames) next() (kind byte, data string, err error) {
	if len(s.ahead) < frameHead {
		if err := s.fill(frameHead); err != nil {
			return 0, "", err
		}
	}
	size := frameHead + int64(le.Uint32(s.ahead[4:]))
	if int64(len(s.ahead)) < size {
		if err := s.fill(size); err != nil {
			return 0, "", err
		}
	}
	frame := s.ahead[:size]
	if le.Uint32(frame) != s.file.checksum(frame, s.rba) {
		s.ahead = nil
		return 0, "", errChecksum
	}
	s.ahead = s.ahead[size:]
	s.rba += size
	return frame[8], unsafe.String(&frame[0], size)[frameHead:], nil
}

// atCommit says whether the next frame claims to be a commit. If it cannot be
// read, next will say why.
func (s *frames) atCommit() bool {
	return (len(s.ahead) >= frameHead || s.fill(frameHead) == nil) && s.ahead[8] == byte(OpCommit)
}

// fill reads a new chunk that has at least need bytes.
func (s *frames) fill(need int64) error {
	if need > s.limit-s.rba {
		return errOverrun
	}
	chunk := make([]byte, min(max(need+frameHead, int64(s.chunk)), s.limit-s.rba))
	kept := copy(chunk, s.ahead)
	n, err := s.file.ReadAt(chunk[kept:], s.rba+int64(kept))
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("read the trail at %s: %w", s.file.position(s.rba), err)
	}
	if int64(kept+n) < need {
		return errOverrun
	}
	s.ahead = chunk[:kept+n]
	s.loaded += len(chunk)
	return nil
}

// explain turns a bad frame at rba into a DamageError.
func (s *frames) explain(err error) error {
	if isBadFrame(err) {
		return s.file.damage(s.rba, err.Error())
	}
	return err
}

// frameAt reads one frame that ends by limit.
func (f *file) frameAt(rba, limit int64) (kind byte, data string, err error) {
	if rba < headerSize {
		return 0, "", errOverrun
	}
	s := frames{file: f, rba: rba, limit: limit, chunk: smallChunk}
	return s.next()
}

// scan checks the frames from rba on, shows each to visit if that is not nil,
// and returns the end of the last boundary among them, or 0. It stops quietly
// at a torn tail. With damage it still returns the boundary before it.
func (f *file) scan(rba int64, visit func(kind byte, data string, rba int64)) (boundary int64, err error) {
	s := frames{file: f, rba: rba, limit: f.size, chunk: chunkSize}
	for s.rba < s.limit {
		at := s.rba
		kind, data, err := s.next()
		if isBadFrame(err) && (at >= f.promised() || f.short() && errors.Is(err, errOverrun) && s.fitsPromise()) {
			break
		}
		if err != nil {
			return boundary, s.explain(err)
		}
		if visit != nil {
			visit(kind, data, at)
		}
		if isBoundary(kind) {
			boundary = s.rba
		}
	}
	return boundary, nil
}

// fitsPromise says whether the cut frame at rba would have ended inside the uncut file.
func (s *frames) fitsPromise() bool {
	return len(s.ahead) < frameHead || s.rba+frameHead+int64(le.Uint32(s.ahead[4:])) <= s.file.promised()
}
