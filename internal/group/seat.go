package group

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// seat is the right to write a group's files in this home, and to serve its
// socket. It is a lock on a file, so it ends with its process. Since a paused
// process keeps its locks, a successor can also put a new file in its place.
type seat struct {
	file *os.File
	path string
}

// ErrRunning says that a command needs the group to be stopped.
var ErrRunning = errors.New("is running")

// takeSeat returns ErrRunning if another process holds the seat.
func (g Group) takeSeat() (*seat, error) {
	path := g.seatPath()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	// A reader holds a shared lock for an instant, and is worth waiting for.
	for range 200 {
		if err = tryLock(f, syscall.LOCK_EX); err == nil {
			return &seat{f, path}, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) || g.seatTaken() {
			break
		}
		time.Sleep(5 * time.Millisecond)
	}
	_ = f.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("%s %w", g, ErrRunning)
	}
	return nil, fmt.Errorf("lock %s: %w", path, err)
}

// awaitSeat is takeSeat, but waits for a holder that serves no socket: another
// command, or a process that is just starting or ending.
func (g Group) awaitSeat() (*seat, error) {
	for began := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		seat, err := g.takeSeat()
		if !errors.Is(err, ErrRunning) || time.Since(began) > startPatience {
			return seat, err
		}
		if _, errCall := g.glance(context.Background(), request{Verb: verbStatus}); errCall == nil {
			return nil, err
		}
	}
}

// seizeSeat takes the seat from whoever holds it.
func (g Group) seizeSeat() (*seat, error) {
	path := g.seatPath()
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(tryLock(f, syscall.LOCK_EX), os.Rename(f.Name(), path)); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &seat{f, path}, nil
}

func (g Group) seatTaken() bool {
	f, err := os.Open(g.seatPath())
	if err != nil {
		return false
	}
	defer f.Close()
	return errors.Is(tryLock(f, syscall.LOCK_SH), syscall.EWOULDBLOCK)
}

func tryLock(f *os.File, how int) error { return syscall.Flock(int(f.Fd()), how|syscall.LOCK_NB) }

// held reports whether the seat has not been seized.
func (s *seat) held() bool {
	mine, errMine := s.file.Stat()
	current, err := os.Stat(s.path)
	return errMine == nil && err == nil && os.SameFile(mine, current)
}

// leave unlocks first, since a child that is being started shares the descriptor until it execs.
func (s *seat) leave() {
	_ = tryLock(s.file, syscall.LOCK_UN)
	_ = s.file.Close()
}
