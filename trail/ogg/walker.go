package ogg

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/cairn-cdc/cairn/trail"
)

const (
	chunkSize = 128 << 10
	// signature lies at offset 8: the head of its token, and its text.
	signature    = "\x30\x00\x00\x08GG\r\nTL\n\r"
	formatLevel  = 5
	vendorOracle = 7
)

// walker frames the records of a trail, from file to file.
type walker struct {
	layout trail.Layout
	file   *os.File
	// at is where ahead starts. Its RBA is 0 until the file's header has been read.
	at    trail.Position
	ahead string
	id    trail.ID
}

func (w *walker) close() {
	if w.file != nil {
		w.file.Close()
	}
}

func (w *walker) enter(seqno int64) error {
	f, err := w.layout.OpenFile(seqno)
	if err != nil {
		return err
	}
	w.close()
	w.file, w.at, w.ahead = f, trail.Position{Seqno: seqno}, ""
	return nil
}

// next returns the next record, or trail.ErrEnd if it is not there or not whole yet.
func (w *walker) next(rec *record) error {
	for {
		if err := w.nextInFile(rec); !errors.Is(err, trail.ErrEnd) || w.layout.Lone {
			return err
		}
		files, err := w.layout.Files()
		if err != nil {
			return err
		}
		if len(files) == 0 || files[len(files)-1].Seqno <= w.at.Seqno {
			return w.checkInPlace()
		}
		// The file may have grown just before the next one appeared.
		if err := w.nextInFile(rec); !errors.Is(err, trail.ErrEnd) {
			return err
		}
		if w.ahead != "" || w.at.RBA == 0 {
			return w.damage("the file ends inside a record, and a later file exists")
		}
		if err := w.enter(w.at.Seqno + 1); err != nil {
			return err
		}
	}
}

// checkInPlace returns trail.ErrEnd, after following a file that a copy has replaced.
func (w *walker) checkInPlace() error {
	f, err := w.layout.OpenFile(w.at.Seqno)
	if err != nil {
		return err
	}
	w.close()
	w.file, w.ahead = f, ""
	return trail.ErrEnd
}

func (w *walker) nextInFile(rec *record) error {
	if err := w.readHeader(); err != nil {
		return err
	}
	body, size, err := w.frame('G')
	if err != nil {
		return err
	}
	*rec = record{pos: w.at, size: size}
	if err := rec.parse(body); err != nil {
		return w.place(w.at, err)
	}
	w.pass(size)
	return nil
}

func (w *walker) pass(size int) { w.ahead, w.at.RBA = w.ahead[size:], w.at.RBA+int64(size) }

// frame returns the content and the whole size of the F or G token that comes next.
func (w *walker) frame(id byte) (body string, size int, err error) {
	if err := w.need(tokenHead); err != nil {
		return "", 0, err
	}
	if size = int(bigEndian(w.ahead[2:tokenHead])); w.ahead[0] != id || size < 2*tokenHead {
		return "", 0, w.damage("no record starts here")
	}
	if err := w.need(size); err != nil {
		return "", 0, err
	}
	if end := w.ahead[size-tokenHead : size]; end[0] != 'Z' || end[1:] != w.ahead[1:tokenHead] {
		return "", 0, w.damage("the record does not end where its length says")
	}
	return w.ahead[tokenHead : size-tokenHead], size, nil
}

// need reads until ahead has n bytes, or returns trail.ErrEnd.
func (w *walker) need(n int) error {
	if len(w.ahead) >= n {
		return nil
	}
	var chunk strings.Builder
	info, err := w.file.Stat()
	if err == nil {
		size := max(0, min(chunkSize, info.Size()-w.at.RBA))
		chunk.Grow(int(size))
		_, err = io.Copy(&chunk, io.NewSectionReader(w.file, w.at.RBA, size))
	}
	if err != nil {
		return fmt.Errorf("read the trail at %s: %w", w.at, err)
	}
	if w.ahead = chunk.String(); len(w.ahead) < n {
		return trail.ErrEnd
	}
	return nil
}

// readHeader checks the file's header, if that has not been done.
func (w *walker) readHeader() error {
	if w.at.RBA > 0 {
		return nil
	}
	if err := w.need(2*tokenHead + len(signature)); err != nil {
		return err
	}
	if !strings.HasPrefix(w.ahead[2*tokenHead:], signature) {
		return w.place(w.at, unknown("this file's header, which is not GoldenGate's big-endian one"))
	}
	header, size, err := w.frame(FirstByte)
	if err != nil {
		return err
	}
	const trailGroup, databaseGroup, producerGroup = 0x30, 0x32, 0x33
	if level := bigEndian(find(header, trailGroup, 0x31)); level != formatLevel {
		return w.place(w.at, unknownf("format level %d", level))
	}
	if vendor := bigEndian(find(header, databaseGroup, 0x30)); vendor != vendorOracle {
		return w.place(w.at, unknownf("a source that is not Oracle (vendor %d)", vendor))
	}
	if seqno := int64(bigEndian(find(header, trailGroup, 0x38))); seqno != w.at.Seqno && !w.layout.Lone {
		return w.damage(fmt.Sprintf("it was written as seqno %d and has been renamed", seqno))
	}
	// No field identifies a trail across its files. The database's and the Extract's names come closest.
	sum := sha256.Sum256([]byte(find(header, databaseGroup, 0x31) + find(header, producerGroup, 0x30)))
	w.id = trail.ID(fmt.Sprintf("ogg-%x", sum[:14]))
	w.pass(size)
	return nil
}

func (w *walker) damage(reason string) error {
	const shown = 64
	return &trail.DamageError{File: w.file.Name(), Pos: w.at, Reason: reason, Bytes: []byte(w.ahead[:min(shown, len(w.ahead))])}
}

// place says where something could not be read.
func (w *walker) place(at trail.Position, err error) error {
	return &UnsupportedError{File: w.layout.FilePath(at.Seqno), Pos: at, What: err.Error()}
}
