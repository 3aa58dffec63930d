package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// harm returns a file's bytes with damage at an offset.
type harm func(sound []byte, offset int) []byte

func cutFile(sound []byte, offset int) []byte { return sound[:offset] }

func flipBit(sound []byte, offset int) []byte {
	damaged := slices.Clone(sound)
	damaged[offset] ^= 1 << (len(sound) % 8)
	return damaged
}

// namesDamage matches the messages that blame the trail.
var namesDamage = regexp.MustCompile(`is damaged at|has no record at|ahead of the trail|trail .*has lost data|for another trail`)

// backup is the content of files, by path.
type backup map[string][]byte

// damageTrail harms a file that the Replicat has yet to finish, and starts both groups on it.
// If one stops and blames the trail, it is repaired as docs/recovery.md says.
func (w *world) damageTrail(damage harm) error {
	if err := w.do("stop", replicat); err != nil {
		return err
	}
	w.linger(500 * time.Millisecond)
	end := []func() error{func() error { return w.kill(extract) }, func() error { return w.do("stop", extract) }}[w.random.IntN(2)]
	if err := end(); err != nil {
		return err
	}
	saved, err := w.backUpTrail()
	if err != nil {
		return err
	}
	path, err := w.pickFile()
	if err != nil {
		return err
	}
	// The header is small, and gets more than its share.
	size := len(saved[path])
	offset := w.random.IntN([]int{min(size, 64), size, size, size}[w.random.IntN(4)])
	w.note("%s at %d of %d", filepath.Base(path), offset, size)
	damaged := damage(saved[path], offset)
	if err := os.WriteFile(path, damaged, 0o600); err != nil {
		return err
	}
	stopped, err := w.startOnDamage()
	if err != nil || len(stopped) == 0 {
		return err
	}
	w.repaired = true
	if err := w.do("stop", "*"); err != nil {
		return err
	}
	switch now, _ := os.ReadFile(path); {
	case slices.Contains(stopped, extract):
		err = saved.restore()
	case !bytes.Equal(now, damaged):
		w.note("written again by Extract")
		seqno, _ := strconv.Atoi(strings.TrimPrefix(filepath.Base(path), "aa"))
		err = w.do("alter", replicat, "--seqno", strconv.Itoa(seqno+1), "--rba", "0")
	default:
		err = os.WriteFile(path, saved[path], 0o600)
	}
	return errors.Join(err, w.do("start", "*"))
}

// startOnDamage returns the groups that stopped. Each must have blamed the trail.
func (w *world) startOnDamage() (stopped []string, err error) {
	for _, group := range []string{extract, replicat} {
		_ = w.do("start", group) // an ERROR fails the command, and shows in the status too
	}
	if err = w.catchUp(w.bothActive); err == nil {
		return nil, nil
	}
	if !errors.Is(err, errEnded) {
		return nil, err
	}
	for _, group := range []string{extract, replicat} {
		switch s, err := w.status(group); {
		case err != nil:
			return nil, err
		case s.Active:
		case namesDamage.MatchString(s.Message):
			w.note("%s %s", group, s.Status)
			stopped = append(stopped, group)
		default:
			return nil, fmt.Errorf("the cause is not named: %s", s)
		}
	}
	return stopped, nil
}

func (w *world) pickFile() (string, error) {
	s, err := w.status(replicat)
	if err != nil {
		return "", err
	}
	files, err := filepath.Glob(w.path(trailDisk + "/aa?????????"))
	if err != nil {
		return "", err
	}
	unread := files[s.Seqno:]
	return unread[w.random.IntN(len(unread))], nil
}

func (w *world) backUpTrail() (backup, error) {
	paths, err := filepath.Glob(w.path(trailDisk + "/aa*"))
	saved := backup{}
	for i := 0; err == nil && i < len(paths); i++ {
		saved[paths[i]], err = os.ReadFile(paths[i])
	}
	return saved, err
}

// restore copies the backup over the trail, as a person would: files that it lacks stay.
func (saved backup) restore() (err error) {
	for path, content := range saved {
		err = errors.Join(err, os.WriteFile(path, content, 0o600))
	}
	return err
}
