package main

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// A world's folders that are file systems of their own, if it may mount them.
const trailDisk, discardDisk, targetDisk = "dirdat", "dirdsc", "tablespace"

func mount(dir string) error {
	return program("mount", "-t", "tmpfs", "-o", "size=48m,mode=700", "cairn-torture", dir)
}

func unmount(dir string) error { return program("umount", "--lazy", dir) }

func tryMount() error {
	dir, err := os.MkdirTemp("", "cairn-torture-")
	if err != nil {
		return err
	}
	defer os.Remove(dir)
	if err := mount(dir); err != nil {
		return err
	}
	return unmount(dir)
}

func chownLike(path, other string) error {
	var owner syscall.Stat_t
	if err := syscall.Stat(other, &owner); err != nil {
		return err
	}
	return os.Chown(path, int(owner.Uid), int(owner.Gid))
}

// fill keeps a disk full until a group says so. Sometimes the group is then killed, with its writes half done.
func (w *world) fill(disk, group string) error {
	ballast, err := os.Create(filepath.Join(w.path(disk), "ballast"))
	if err != nil {
		return err
	}
	free := func() error { return errors.Join(ballast.Close(), os.Remove(ballast.Name())) }
	block := make([]byte, 1<<20)
	var errFill error
	s, err := w.awaitStatus(group, "suspend", func(s status) bool {
		for errFill = nil; errFill == nil; {
			_, errFill = ballast.Write(block)
		}
		return s.Substatus == "STORAGE" || !s.Active || !errors.Is(errFill, syscall.ENOSPC)
	})
	if err == nil && s.Substatus != "STORAGE" {
		err = errors.Join(errors.New(s.String()), errFill)
	}
	w.linger(200 * time.Millisecond)
	if err != nil || w.random.IntN(3) > 0 {
		return errors.Join(err, free())
	}
	w.note("and killed")
	return errors.Join(w.kill(group), free(), w.do("start", group))
}
