package discard

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// output is the discard file, open for appending.
type output struct {
	file   *os.File
	buffer *bufio.Writer
	// size counts what is buffered too.
	size int64
	// written is when the file last changed before it was opened, and due says that DISCARDROLLOVER has come since.
	written time.Time
	due     bool
}

func openOutput(path string, flags int) (*output, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND|flags, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &output{file: file, buffer: bufio.NewWriterSize(file, bufferSize), size: info.Size(), written: info.ModTime()}, nil
}

func (o *output) write(text []byte) error {
	o.size += int64(len(text))
	_, err := o.buffer.Write(text)
	return err
}

func (o *output) sync() error {
	if err := o.buffer.Flush(); err != nil {
		return err
	}
	return syncFile(o.file)
}

// syncFile makes a file durable, unless it is of a kind that cannot be, such as a device.
func syncFile(f *os.File) error {
	if err := f.Sync(); !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}

// syncFolder makes the names in a file's folder durable.
func syncFolder(path string) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return syncFile(dir)
}

// roll renames rep1.dsc to the next of rep1.000001.dsc and so on, and makes out a new, empty file.
func (j *Journal) roll(out *output) error {
	path := j.options.Path
	ext := filepath.Ext(path)
	stem := strings.TrimSuffix(path, ext) + "."
	if j.rolled == 0 {
		files, err := os.ReadDir(filepath.Dir(path))
		if err != nil {
			return err
		}
		for _, f := range files {
			digits, isOurs := strings.CutPrefix(strings.TrimSuffix(f.Name(), ext), filepath.Base(stem))
			if n, err := strconv.Atoi(digits); isOurs && err == nil {
				j.rolled = max(j.rolled, n)
			}
		}
	}
	if err := os.Rename(path, fmt.Sprintf("%s%06d%s", stem, j.rolled+1, ext)); err != nil {
		return err
	}
	j.rolled++
	next, err := openOutput(path, 0)
	if err != nil {
		return err
	}
	err = out.file.Close()
	*out = *next
	return cmp.Or(err, syncFolder(path))
}

// overlap compares staged entries with what the file has where their copy begins.
type overlap struct {
	reader io.Reader
	// left is the bytes not yet compared; it is negative if the file has shrunk.
	left   int64
	buffer []byte
}

func newOverlap(out *output, base int64) *overlap {
	return &overlap{reader: io.NewSectionReader(out.file, base, max(out.size-base, 0)), left: out.size - base}
}

// overlapState says how the file goes on at an entry's place.
type overlapState uint8

const (
	ends      overlapState = iota // nothing is there
	continues                     // the entry is, or the file ends inside it
	diverges                      // something else is
)

// match returns the state of the next entry's place, and the part of it that the file lacks.
func (o *overlap) match(text []byte) (rest []byte, state overlapState) {
	if o.left == 0 {
		return text, ends
	}
	if n := min(o.left, int64(len(text))); n > 0 {
		o.buffer = append(o.buffer[:0], text[:n]...)
		if _, err := io.ReadFull(o.reader, o.buffer); err == nil && bytes.Equal(o.buffer, text[:n]) {
			o.left -= n
			return text[n:], continues
		}
	}
	o.left = 0
	return text, diverges
}
