package trail

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// DefaultFileSize is the size at which a Writer starts a new file, unless it is given another.
	DefaultFileSize = 64 << 20
	// MaxRecordSize is the most bytes that one record can take.
	MaxRecordSize = 1<<32 - 1

	flushSize = 256 << 10
)

var (
	errNoTxn   = errors.New("no transaction is open in the trail")
	errOpenTxn = errors.New("a transaction is still open in the trail")
)

// WriterOptions are a Writer's settings. Zero values choose the defaults.
type WriterOptions struct {
	// FileSize is the size in bytes past which the next record goes to a new file.
	FileSize int64
}

// Writer appends transactions to a trail. Readers see them, and the source may
// forget them, after Sync. After an I/O error every call fails: close the
// Writer and open another. It is not safe for concurrent use.
type Writer struct {
	layout   Layout
	fileSize int64
	lock     *os.File
	err      error

	// file.size counts the bytes written to it; pending follows them.
	file    *file
	pending []byte
	// boundary is the end of the file's last boundary frame, or 0.
	boundary int64
	// tables has the rba of each definition in the file.
	tables map[*Table]int64
	// cutTail has the files that have lost their end, until the first write steps past them.
	cutTail []survey

	last Txn
	// txn is the open transaction, if open is set. Its begin or resume frame lies at txnRBA.
	txn         Txn
	txnRBA      int64
	open, empty bool
}

// OpenWriter locks a trail, creating it and its folder if need be, and
// recovers its tail. If another Writer has it, the error wraps ErrLocked.
func OpenWriter(prefix string, opts WriterOptions) (*Writer, error) {
	if prefix == "" || strings.HasSuffix(prefix, "/") {
		return nil, fmt.Errorf("trail %q needs a name after its folder, as in dirdat/aa", prefix)
	}
	w := &Writer{layout: Layout{Path: prefix}, fileSize: cmp.Or(opts.FileSize, DefaultFileSize), tables: map[*Table]int64{}}
	err := os.MkdirAll(filepath.Dir(prefix), dirMode)
	if err == nil {
		w.lock, err = lock(prefix)
	}
	if err == nil {
		err = w.recoverTail()
	}
	if err != nil {
		w.release()
		return nil, fmt.Errorf("open trail %s for writing: %w", prefix, err)
	}
	return w, nil
}

// ID returns the trail's identity.
func (w *Writer) ID() ID { return w.file.identity() }

// Last returns the newest committed transaction or heartbeat, synced or not,
// or the zero Txn. It outlives the purging of older files.
func (w *Writer) Last() Txn { return w.last }

// Position returns where the next frame goes.
func (w *Writer) Position() Position { return w.file.position(w.rba()) }

func (w *Writer) rba() int64 { return w.file.size + int64(len(w.pending)) }

// Begin starts a transaction.
func (w *Writer) Begin(txn Txn) error {
	if err := w.between(); err != nil {
		return err
	}
	w.txn, w.txnRBA, w.open, w.empty = txn, w.rba(), true, true
	w.txn.Start = w.Position()
	return w.addTxn(frameBegin, &w.txn)
}

// between prepares for a frame that lies outside transactions.
func (w *Writer) between() error {
	switch {
	case w.err != nil:
		return w.err
	case w.open:
		return errOpenTxn
	case w.cutTail != nil:
		return w.fail(w.stepPast())
	case w.rba() >= w.fileSize && w.boundary > 0:
		return w.fail(w.roll())
	}
	return nil
}

// Append adds a change to the open transaction. It uses the record's Op,
// Table, images and Tokens, and keeps only the Table.
func (w *Writer) Append(rec *Record) error {
	if err := checkChange(rec); err != nil {
		return err
	}
	start, err := w.startChange(changeType(rec), rec.Table)
	if err != nil {
		return err
	}
	w.pending = appendImages(w.pending, rec)
	return w.endChange(start)
}

func checkChange(rec *Record) error {
	switch {
	case !isChange(rec.Op) || rec.Table == nil:
		return fmt.Errorf("a record of type %s is not a change to a table", rec.Op)
	case max(len(rec.Before), len(rec.After)) > len(rec.Table.Columns):
		return fmt.Errorf("a row has more values than %s has columns", rec.Table.Name)
	}
	return nil
}

// startChange writes a change's frame up to its images, and what must precede it.
func (w *Writer) startChange(kind byte, table *Table) (start int, err error) {
	if !w.open || w.err != nil {
		return 0, cmp.Or(w.err, errNoTxn)
	}
	if w.empty {
		kind |= flagFirst
	} else if w.rba() >= w.fileSize {
		if err := w.fail(w.roll()); err != nil {
			return 0, err
		}
	}
	defined, ok := w.tables[table]
	if !ok {
		defined, start = w.rba(), w.startFrame(frameTable)
		w.pending = appendTable(w.pending, table)
		if err := w.endFrame(start); err != nil {
			return 0, err
		}
		w.tables[table] = defined
	}
	back := w.rba() - w.txnRBA
	start = w.startFrame(kind)
	w.pending = appendNumber(appendNumber(w.pending, back), defined)
	return start, nil
}

func (w *Writer) endChange(start int) error {
	err := w.endFrame(start)
	w.empty = w.empty && err != nil
	return err
}

// Commit ends the open transaction.
func (w *Writer) Commit() error {
	if !w.open || w.err != nil {
		return cmp.Or(w.err, errNoTxn)
	}
	kind, back := byte(OpCommit), w.rba()-w.txnRBA
	if w.empty {
		kind |= flagFirst
	}
	start := w.startFrame(kind)
	w.pending = appendNumber(w.pending, back)
	if err := w.endFrame(start); err != nil {
		return err
	}
	w.open = false
	w.passed(w.txn)
	return nil
}

// Heartbeat records, between transactions, that the source had nothing more at
// txn.Time. An empty CSN or Mark is taken over from Last.
func (w *Writer) Heartbeat(txn Txn) error {
	if err := w.between(); err != nil {
		return err
	}
	txn.CSN, txn.Mark, txn.Start = cmp.Or(txn.CSN, w.last.CSN), cmp.Or(txn.Mark, w.last.Mark), w.Position()
	if err := w.addTxn(byte(OpHeartbeat), &txn); err != nil {
		return err
	}
	w.passed(txn)
	return nil
}

// passed notes that a boundary frame has just been added.
func (w *Writer) passed(txn Txn) {
	w.last, w.boundary = txn, w.rba()
	w.file.latest = max(w.file.latest, txn.Time.Unix())
}

// Abandon takes back the open transaction, if there is one.
func (w *Writer) Abandon() error {
	if !w.open || w.err != nil {
		return w.err
	}
	w.open = false
	start := w.txn.Start
	if start.Seqno != w.file.number {
		w.pending = w.pending[:0]
		return w.fail(w.rewind(start, w.file.number))
	}
	maps.DeleteFunc(w.tables, func(_ *Table, rba int64) bool { return rba >= start.RBA })
	w.pending = w.pending[:max(0, start.RBA-w.file.size)]
	if start.RBA < w.file.size {
		return w.fail(w.file.cut(start.RBA))
	}
	return nil
}

// Sync makes all that is committed durable and shows it to readers. A transaction may be open.
func (w *Writer) Sync() error {
	if w.err != nil || w.boundary == w.file.settled {
		return w.err
	}
	if err := w.flushDurably(); err != nil {
		return w.fail(err)
	}
	w.file.settled = w.boundary
	return w.fail(w.file.writeHeader())
}

// Close abandons an open transaction, syncs the rest and releases the lock.
func (w *Writer) Close() error {
	if errors.Is(w.err, os.ErrClosed) {
		return nil
	}
	err := cmp.Or(w.Abandon(), w.Sync())
	if err == nil {
		err = w.fail(w.file.Sync())
	}
	w.release()
	w.err = os.ErrClosed
	return err
}

func (w *Writer) release() {
	if w.file != nil {
		w.file.Close()
	}
	if w.lock != nil {
		w.lock.Close()
	}
}

// fail makes an I/O error final, since what reached the disk is then unknown.
func (w *Writer) fail(err error) error {
	if err != nil && w.err == nil {
		w.err = fmt.Errorf("write trail %s: %w", w.layout.Path, err)
	}
	return w.err
}

func (w *Writer) addTxn(kind byte, txn *Txn) error {
	start := w.startFrame(kind)
	w.pending = appendTxn(w.pending, txn)
	if kind == frameResume {
		w.pending = appendNumber(appendNumber(w.pending, txn.Start.Seqno), txn.Start.RBA)
	}
	return w.endFrame(start)
}

func (w *Writer) startFrame(kind byte) (start int) {
	w.pending = append(w.pending, 0, 0, 0, 0, 0, 0, 0, 0, kind)
	return len(w.pending) - frameHead
}

func (w *Writer) endFrame(start int) error {
	frame := w.pending[start:]
	if int64(len(frame)) > MaxRecordSize {
		w.pending = w.pending[:start]
		return fmt.Errorf("a record of %d bytes is over the trail's limit of 4 GiB", len(frame))
	}
	le.PutUint32(frame[4:], uint32(len(frame)-frameHead))
	le.PutUint32(frame, w.file.checksum(frame, w.file.size+int64(start)))
	if len(w.pending) < flushSize {
		return nil
	}
	from := w.file.size
	if err := w.flush(); err != nil {
		return w.fail(err)
	}
	// The disk starts now, so that the next sync has little to wait for. That sync reports any failure.
	_ = unix.SyncFileRange(int(w.file.Fd()), from, w.file.size-from, unix.SYNC_FILE_RANGE_WRITE)
	return nil
}

func (w *Writer) flush() error {
	if _, err := w.file.WriteAt(w.pending, w.file.size); err != nil {
		return err
	}
	w.file.size += int64(len(w.pending))
	if w.pending = w.pending[:0]; cap(w.pending) > 16*flushSize {
		w.pending = nil
	}
	return nil
}

func (w *Writer) flushDurably() error {
	if err := w.flush(); err != nil {
		return err
	}
	return w.file.Sync()
}
