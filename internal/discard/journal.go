// Package discard writes a group's discard file: the readable copy of what was
// set aside. The file has every committed entry once and no other, also after a
// crash at any point, and is only ever appended to or rolled over.
//
// Entries are first made durable in a hidden staging file beside it, ahead of
// the target's commit. Once they are known to be committed they are copied
// over. The staging file says where that copy begins, so one that was cut short
// is recognised by its bytes and finished.
package discard

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
)

// DefaultMaxBytes is the size at which a file rolls over unless another is given.
const DefaultMaxBytes = 50 << 20

// Options are DISCARDFILE and DISCARDROLLOVER.
type Options struct {
	Path  string
	Group string
	// Purge empties the file first.
	Purge bool
	// MaxBytes is exceeded only by a file that holds a single entry.
	MaxBytes int64
	// Rollover, if set, returns the first time after the given one at which the file rolls over, or zero.
	Rollover func(after time.Time) time.Time
}

// Journal is a discard file, as an apply.Journal. It is safe for concurrent use.
type Journal struct {
	options Options

	mu    sync.Mutex
	stage *stage // nil once closed
	timer *time.Timer
	// rolled is the number of the newest rolled file, or 0 before that has been looked up.
	rolled int
	text   []byte
	// ahead is nil until the first entry is staged.
	ahead ahead
}

// OpenJournal opens a discard file. The caller must have just acquired the
// group: an earlier Journal on the same file fails with apply.ErrFenced from now on.
func OpenJournal(o Options) (*Journal, error) {
	o.MaxBytes = cmp.Or(o.MaxBytes, DefaultMaxBytes)
	j := &Journal{options: o}
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.open(); err != nil {
		return nil, j.classify(err)
	}
	j.schedule()
	return j, nil
}

func (j *Journal) open() error {
	dir, name := filepath.Split(j.options.Path)
	if err := os.MkdirAll(filepath.Clean(dir), 0o750); err != nil {
		return err
	}
	flags := 0
	if j.options.Purge {
		flags = os.O_TRUNC
	}
	out, err := openOutput(j.options.Path, flags)
	if err != nil {
		return err
	}
	defer out.file.Close()
	name = strings.TrimSuffix(name, filepath.Ext(name))
	if j.stage, err = openStage(filepath.Join(dir, "."+name+"."+strings.ToLower(j.options.Group)+".staged")); err != nil {
		return err
	}
	return syncFolder(j.options.Path)
}

// Append stages entries until Settle. Those with ID 0 go to the file at once.
func (j *Journal) Append(entries []apply.Discard) error {
	return j.locked(func() error {
		base := int64(0)
		if info, err := os.Stat(j.options.Path); err == nil {
			base = info.Size()
		}
		var final []byte
		batch := j.stage.begin(base)
		for i := range entries {
			d := &entries[i]
			if d.ID == 0 {
				final = appendEntry(final, j.options.Group, d)
				continue
			}
			if err := j.lookAhead(d.ID); err != nil {
				return err
			}
			if j.text = appendEntry(j.text[:0], j.options.Group, d); !j.ahead.has(j.text) {
				batch.add(d.ID, j.text)
			}
		}
		if err := batch.finish(); err != nil || final == nil {
			return err
		}
		return j.write(func(out *output) error { return j.put(out, final, nil) })
	})
}

// lookAhead reads, once, what the file already has from an ID on.
func (j *Journal) lookAhead(next int64) error {
	if j.ahead != nil {
		return nil
	}
	return j.write(func(out *output) error {
		found, err := readAhead(out, next)
		if err == nil {
			j.ahead = found
		}
		return err
	})
}

// Settle copies the staged entries with IDs up to last to the file, and forgets the rest.
func (j *Journal) Settle(last int64) error {
	return j.locked(func() error {
		if j.stage.empty() {
			return nil
		}
		if err := j.write(func(out *output) error { return j.copyStaged(out, last) }); err != nil {
			return err
		}
		return j.stage.clear()
	})
}

// copyStaged appends what an earlier, interrupted copy has not.
func (j *Journal) copyStaged(out *output, last int64) error {
	copied := newOverlap(out, j.stage.base)
	return j.stage.each(func(offset, id int64, text []byte) error {
		if id > last {
			return nil
		}
		resume := func(base int64) error { return j.stage.resumeAt(offset, base) }
		switch rest, state := copied.match(text); state {
		case continues:
			return out.write(rest)
		case diverges:
			if err := resume(out.size); err != nil {
				return err
			}
		}
		return j.put(out, text, resume)
	})
}

// put appends one entry, to a new file if it is time for one. Before the old
// file is renamed, resume is told that the entry will be at the start.
func (j *Journal) put(out *output, text []byte, resume func(base int64) error) error {
	if out.size > 0 && (out.size+int64(len(text)) > j.options.MaxBytes || out.due) {
		if err := out.sync(); err != nil {
			return err
		}
		if resume != nil {
			if err := resume(0); err != nil {
				return err
			}
		}
		if err := j.roll(out); err != nil {
			return err
		}
	}
	return out.write(text)
}

// write opens the file for one job, so that it may be moved or removed between jobs.
func (j *Journal) write(job func(*output) error) error {
	out, err := openOutput(j.options.Path, 0)
	if err != nil {
		return err
	}
	defer func() { _ = out.file.Close() }()
	if j.options.Rollover != nil && out.size > 0 {
		at := j.options.Rollover(out.written)
		out.due = !at.IsZero() && !at.After(time.Now())
	}
	if err := job(out); err != nil {
		return err
	}
	return out.sync()
}

// schedule rolls the file over on time even if nothing is written then. The caller holds mu.
func (j *Journal) schedule() {
	if j.options.Rollover == nil {
		return
	}
	at := j.options.Rollover(time.Now())
	if at.IsZero() {
		return
	}
	j.timer = time.AfterFunc(time.Until(at), func() {
		// What fails here is tried again, and reported, by the next write.
		_ = j.locked(func() error {
			j.schedule()
			return j.write(func(out *output) error {
				if !out.due || !j.stage.empty() {
					return nil
				}
				return j.roll(out)
			})
		})
	})
}

// Close leaves unsettled entries for the next Journal.
func (j *Journal) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.timer != nil {
		j.timer.Stop()
	}
	if j.stage == nil {
		return nil
	}
	err := j.stage.close()
	j.stage = nil
	return j.classify(err)
}

func (j *Journal) locked(job func() error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.stage == nil {
		return fmt.Errorf("discard file %s: %w", j.options.Path, fs.ErrClosed)
	}
	if err := j.stage.checkOwner(); err != nil {
		return j.classify(err)
	}
	return j.classify(job())
}

// classify tells a fault that passes, such as a full disk, from one in the set-up.
func (j *Journal) classify(err error) error {
	if err == nil || errors.Is(err, apply.ErrFenced) {
		return err
	}
	number := errpolicy.IOFailure
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		number = errpolicy.StorageFull
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EISDIR), errors.Is(err, syscall.ENOTDIR),
		errors.Is(err, syscall.EROFS), errors.Is(err, errNewerStage):
		number = errpolicy.NoPrivilege
	}
	return apply.Errorf(number, "discard file %s: %v", j.options.Path, err)
}

const bufferSize = 64 << 10
