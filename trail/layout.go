package trail

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const seqnoDigits = 9

// File is one file of a trail.
type File struct {
	Path  string
	Seqno int64
	Size  int64
}

// Layout says where a trail's files lie, whatever their format.
type Layout struct {
	// Path is the prefix of the files' paths.
	Path string
	// Lone says that Path is instead the only file (EXTFILE), which has seqno 0.
	Lone bool
}

// Files lists the files of the trail with a prefix, oldest first.
func Files(prefix string) ([]File, error) { return Layout{Path: prefix}.Files() }

// FilePath returns the path of a file.
func (l Layout) FilePath(seqno int64) string {
	if l.Lone && seqno == 0 {
		return l.Path
	}
	return fmt.Sprintf("%s%0*d", l.Path, seqnoDigits, seqno)
}

// Files lists the files, oldest first. A folder that does not exist has none.
func (l Layout) Files() ([]File, error) {
	seqnos, err := l.seqnos()
	if err != nil {
		return nil, err
	}
	var files []File
	for _, seqno := range seqnos {
		info, err := os.Stat(l.FilePath(seqno))
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("list the trail's files: %w", err)
		}
		files = append(files, File{Path: l.FilePath(seqno), Seqno: seqno, Size: info.Size()})
	}
	return files, nil
}

func (l Layout) seqnos() ([]int64, error) {
	if l.Lone {
		return []int64{0}, nil
	}
	dir, base := filepath.Split(l.Path)
	entries, err := os.ReadDir(filepath.Clean(dir))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("list the trail's files: %w", err)
	}
	var seqnos []int64
	for _, entry := range entries {
		digits, ok := strings.CutPrefix(entry.Name(), base)
		if seqno, err := strconv.ParseUint(digits, 10, 32); ok && err == nil && len(digits) == seqnoDigits {
			seqnos = append(seqnos, int64(seqno))
		}
	}
	return seqnos, nil
}

// OpenFile opens a file for reading. If it does not exist, the error is a *MissingFileError.
func (l Layout) OpenFile(seqno int64) (*os.File, error) {
	f, err := os.Open(l.FilePath(seqno))
	if errors.Is(err, os.ErrNotExist) {
		return nil, l.missing(seqno)
	}
	if err != nil {
		return nil, fmt.Errorf("open the trail: %w", err)
	}
	return f, nil
}

func (l Layout) missing(seqno int64) error {
	files, err := l.Files()
	if err != nil {
		return err
	}
	missing := &MissingFileError{File: l.FilePath(seqno), Seqno: seqno}
	for _, missing.First = range files {
		if missing.First.Seqno >= seqno {
			break
		}
	}
	return missing
}
