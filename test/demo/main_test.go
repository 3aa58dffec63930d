package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestDemoRunsTwiceWithoutCgo(t *testing.T) {
	dir := t.TempDir()
	binary := filepath.Join(dir, "cairn")
	build := exec.Command("go", "build", "-o", binary, "../../cmd/cairn")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	want := regexp.MustCompile(`(?s)insert collisions +1\.00\n.*id=103 +DISCARD +2291.*INSERT INTO .main.\..orders.*` +
		`Replayed 1 discard\..*has no discards.*101 +Old Mill Bakery +rye flour +shipped\n103 +Hilltop Tea Room +green tea +new\n`)
	for range 2 {
		var out strings.Builder
		if err := run(&out, binary, filepath.Join(dir, "home")); err != nil || !want.MatchString(out.String()) {
			t.Fatalf("%v\n%s", err, &out)
		}
	}
}
