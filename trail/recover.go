package trail

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
)

// This file has the Writer's work on whole files. The order of the steps
// matters: a crash between any two leaves a state that recoverTail can mend.

// create makes an empty file, which appears whole or not at all.
func (w *Writer) create(h header) (*file, error) {
	draft, path := SidePath(w.layout.Path, ".new"), w.layout.FilePath(h.seqno)
	handle, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	if err := (&file{File: handle, header: h}).commitHeader(); err != nil {
		return nil, err
	}
	if err := os.Rename(draft, path); err != nil {
		return nil, err
	}
	if err := syncDir(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return openFile(path, h.seqno, os.O_RDWR)
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// cut shortens the file durably, so that old frames cannot come back among new ones.
func (f *file) cut(size int64) error {
	if err := f.Truncate(size); err != nil {
		return err
	}
	f.size = size
	return f.Sync()
}

// use makes f the file that is appended to.
func (w *Writer) use(f *file) {
	if w.file != nil {
		w.file.Close()
	}
	w.file, w.boundary = f, f.settled
	clear(w.tables)
}

// roll seals the file and goes on in the next.
func (w *Writer) roll() error {
	if err := w.flushDurably(); err != nil {
		return err
	}
	old := w.file
	next, err := w.create(header{id: old.id, seqno: old.seqno + 1})
	if err != nil {
		return err
	}
	old.settled, old.sealed = w.boundary, old.size
	err = old.commitHeader()
	if w.use(next); err != nil {
		return err
	}
	if w.open {
		w.txnRBA = w.rba()
		return w.addTxn(frameResume, &w.txn)
	}
	return w.addPrior()
}

func (w *Writer) addPrior() error {
	err := w.addTxn(framePrior, &w.last)
	w.boundary = w.rba()
	return err
}

// rewind drops all that follows a boundary, up to the newest file, and goes on there.
func (w *Writer) rewind(to Position, newest int64) error {
	f, err := openFile(w.layout.FilePath(to.Seqno), to.Seqno, os.O_RDWR)
	if err != nil {
		return err
	}
	w.use(f)
	f.sealed = 0
	if err := f.commitHeader(); err != nil {
		return err
	}
	for seqno := newest; seqno > to.Seqno; seqno-- {
		if err := os.Remove(w.layout.FilePath(seqno)); err != nil {
			return err
		}
		if err := syncDir(filepath.Dir(f.Name())); err != nil {
			return err
		}
	}
	return f.cut(to.RBA)
}

// survey is what recovery finds in one file.
type survey struct {
	header
	short, headless bool
	// boundary is the end of the last whole transaction, or 0, and last is that transaction.
	boundary int64
	last     Txn
}

func (w *Writer) survey(seqno int64) (survey, error) {
	handle, err := w.layout.OpenFile(seqno)
	if err != nil {
		return survey{}, err
	}
	defer handle.Close()
	f := &file{File: handle, number: seqno}
	if err := f.load(); err != nil {
		return survey{}, err
	}
	if err := f.belongs(""); err != nil {
		return survey{}, err
	}
	s := survey{header: f.header, short: f.short(), headless: f.headless()}
	s.seqno = seqno
	var txn Txn
	s.boundary, err = f.scan(headerSize, func(kind byte, data string, rba int64) {
		switch kind {
		case frameBegin, frameResume, framePrior, byte(OpHeartbeat):
			(&payload{data: data}).txn(&txn, kind, f.position(rba))
		}
		if isBoundary(kind) {
			s.last, s.latest = txn, max(s.latest, txn.Time.Unix())
		}
	})
	return s, err
}

// surveyTail surveys the files from the last one that has a boundary, or the very first, to the newest.
func (w *Writer) surveyTail(newest int64) ([]survey, error) {
	var tail []survey
	for seqno := newest; seqno >= 0; seqno-- {
		s, err := w.survey(seqno)
		if err != nil {
			return nil, err
		}
		if tail = append(tail, s); s.boundary > 0 {
			break
		}
	}
	slices.Reverse(tail)
	if !slices.ContainsFunc(tail, func(s survey) bool { return s.sealed == 0 }) {
		return nil, w.layout.missing(newest + 1)
	}
	return tail, nil
}

// recoverTail finds the last whole transaction and prepares to append after it.
func (w *Writer) recoverTail() error {
	files, err := w.layout.Files()
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return w.startTrail()
	}
	newest := files[len(files)-1].Seqno
	tail, err := w.surveyTail(newest)
	if err != nil {
		return err
	}
	base := tail[0]
	if base.headless {
		return w.startAnew(files)
	}
	w.last = base.last
	if slices.ContainsFunc(tail, func(s survey) bool { return s.short || s.flags&flagAfterCut != 0 && s.boundary == 0 }) {
		return w.standBefore(tail)
	}
	if err := w.rewind(Position{Seqno: base.seqno, RBA: max(base.boundary, headerSize)}, newest); err != nil {
		return err
	}
	w.boundary, w.file.latest = base.boundary, base.latest
	return w.Sync()
}

func (w *Writer) startTrail() error {
	var h header
	rand.Read(h.id[:])
	f, err := w.create(h)
	if err != nil {
		return err
	}
	w.use(f)
	return syncDir(filepath.Dir(filepath.Dir(f.Name()))) // the folder may be new too
}

// startAnew replaces a trail that has lost its identity and holds no whole transaction.
func (w *Writer) startAnew(files []File) error {
	for _, f := range slices.Backward(files) {
		if err := os.Remove(f.Path); err != nil {
			return err
		}
	}
	return w.startTrail()
}

// standBefore leaves a cut trail as it is, so that a caller who finds Last too
// old can give up, and the files can still be put back.
func (w *Writer) standBefore(tail []survey) error {
	base := tail[0]
	f, err := openFile(w.layout.FilePath(base.seqno), base.seqno, os.O_RDWR)
	if err != nil {
		return err
	}
	w.use(f)
	w.cutTail, f.size = tail, max(base.boundary, headerSize)
	return nil
}

// stepPast seals files that have lost their end at what is whole in them, and
// goes on in a new one, because a reader may hold a position in the lost part.
func (w *Writer) stepPast() error {
	tail, id := w.cutTail, w.cutTail[0].id
	w.cutTail = nil
	next, err := w.create(header{flags: flagAfterCut, id: id, seqno: tail[len(tail)-1].seqno + 1})
	if err != nil {
		return err
	}
	w.use(next)
	for _, s := range tail {
		s.id, s.settled, s.sealed = id, s.boundary, max(s.boundary, headerSize)
		f, err := openFile(w.layout.FilePath(s.seqno), s.seqno, os.O_RDWR)
		if err != nil {
			return err
		}
		f.header = s.header
		if err = f.writeHeader(); err == nil {
			err = f.cut(s.sealed)
		}
		if err = cmp.Or(err, f.Close()); err != nil {
			return err
		}
	}
	if err := w.addPrior(); err != nil {
		return err
	}
	return w.Sync()
}
