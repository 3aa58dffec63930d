package capture

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/cairn-cdc/cairn/trail"
	"github.com/cairn-cdc/cairn/trail/ogg"
)

func TestFormatIsChosenWhenAFileAppears(t *testing.T) {
	for _, name := range []string{"aa000000000", "aa000000"} {
		dir := t.TempDir()
		c, err := Open(filepath.Join(dir, "aa")).Open(trail.Position{})
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		if err := c.Next(new(trail.Record)); !errors.Is(err, trail.ErrEnd) {
			t.Fatalf("an empty trail gave %v", err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte("From a release that cairn does not know"), 0o600); err != nil {
			t.Fatal(err)
		}
		err = c.Next(new(trail.Record))
		if _, ok := errors.AsType[*ogg.UnsupportedError](err); !ok {
			t.Errorf("%s: got %v, want the GoldenGate reader's refusal", name, err)
		}
	}
}
