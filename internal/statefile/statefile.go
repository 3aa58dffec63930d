// Package statefile keeps small records in owner-only JSON files. A reader
// sees a whole record or the one before it, and refuses a newer format.
package statefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// version is that of every record written here.
const version = 1

// ErrDamaged says that a file holds no record, as a power failure can leave a cached one.
var ErrDamaged = errors.New("the file is damaged")

type envelope[T any] struct {
	Version int `json:"version"`
	Record  T   `json:"record"`
}

// Read returns the record in a file, or the zero record if there is no file.
func Read[T any](path string) (record T, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return record, nil
	} else if err != nil {
		return record, err
	}
	var e envelope[T]
	err = json.Unmarshal(data, &e)
	switch {
	case e.Version > version:
		return record, fmt.Errorf("%s has format version %d, and this cairn reads up to %d: use a newer cairn",
			path, e.Version, version)
	case err != nil || e.Version == 0:
		return record, fmt.Errorf("%s: %w", path, ErrDamaged)
	}
	return e.Record, nil
}

// Write replaces a file's record, so that it survives a power failure.
func Write[T any](path string, record T) error {
	return replace(path, record, (*os.File).Sync)
}

// Cache replaces a file's record without waiting for the disk.
func Cache[T any](path string, record T) error {
	return replace(path, record, func(*os.File) error { return nil })
}

func replace[T any](path string, record T, flush func(*os.File) error) error {
	data, err := json.Marshal(envelope[T]{version, record})
	if err != nil {
		return fmt.Errorf("encode %s: %w", path, err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = f.Write(append(data, '\n'))
	if err = errors.Join(err, flush(f), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}
