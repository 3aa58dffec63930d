package trail

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// SidePath names a hidden file beside a trail's own.
func SidePath(prefix, suffix string) string {
	return filepath.Join(filepath.Dir(prefix), "."+filepath.Base(prefix)+suffix)
}

// lock takes the writer's lock, which lasts until the file is closed. It is an
// open file description lock, since readers can test one without taking it.
func lock(prefix string) (*os.File, error) {
	f, err := os.OpenFile(SidePath(prefix, ".lock"), os.O_RDWR|os.O_CREATE, fileMode)
	if err != nil {
		return nil, err
	}
	if err := unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); err != nil {
		f.Close()
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
			return nil, ErrLocked
		}
		return nil, fmt.Errorf("lock %s: %w", f.Name(), err)
	}
	return f, nil
}

// HadWriter says whether a Writer has ever opened the trail where it now lies.
func HadWriter(prefix string) bool {
	_, err := os.Stat(SidePath(prefix, ".lock"))
	return err == nil
}

// hasWriter says whether a writer holds the lock. In doubt it says yes.
func hasWriter(prefix string) bool {
	f, err := os.Open(SidePath(prefix, ".lock"))
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	defer f.Close()
	probe := unix.Flock_t{Type: unix.F_RDLCK}
	return unix.FcntlFlock(f.Fd(), unix.F_OFD_GETLK, &probe) != nil || probe.Type != unix.F_UNLCK
}
