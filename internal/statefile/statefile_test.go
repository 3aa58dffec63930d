package statefile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadWhatWasWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "file")
	if n, err := Read[int](path); n != 0 || err != nil {
		t.Fatalf("with no file: %d, %v", n, err)
	}
	if err := Write(path, 7); err != nil {
		t.Fatal(err)
	}
	if n, err := Read[int](path); n != 7 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
}

func TestDamageIsToldFromANewerFormat(t *testing.T) {
	read := func(text string) error {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Read[int](path)
		return err
	}
	for _, text := range []string{"", "{}", `{"version":1,"rec`} {
		if err := read(text); !errors.Is(err, ErrDamaged) {
			t.Errorf("%q gives %v", text, err)
		}
	}
	if err := read(`{"record":"of another type","version":2}`); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Errorf("a newer file gives %v", err)
	}
}
