package logging

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/zap"
)

func TestTextCannotForgeALine(t *testing.T) {
	var out strings.Builder
	New(&out).With(zap.String("table", "a\nb")).Info("größe\n2027-01-02 10:00:00  INFO  forged\x1b[2J\u2028")
	want := `  INFO  größe\n2027-01-02 10:00:00  INFO  forged\x1b[2J\u2028  {"table": "a\nb"}` + "\n"
	if !strings.HasSuffix(out.String(), want) || strings.Count(out.String(), "\n") != 1 {
		t.Errorf("got %q", out.String())
	}
}

func TestAgeKeepsNineFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "g.rpt")
	for n := range 12 {
		if err := os.WriteFile(path, []byte(strconv.Itoa(n)), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := Age(path); err != nil {
			t.Fatal(err)
		}
	}
	files, _ := filepath.Glob(path + "*")
	newest, _ := os.ReadFile(path + ".1")
	oldest, _ := os.ReadFile(path + ".9")
	if len(files) != 9 || string(newest) != "11" || string(oldest) != "3" {
		t.Errorf("got %v, from %s to %s", files, newest, oldest)
	}
}
