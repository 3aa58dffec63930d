package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryKindOfFaultOnce(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "cairn")
	if err := program("go", "build", "-o", binary, "../../cmd/cairn"); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	c, err := run(t.Context(), &out, options{cairn: binary, seed: 1, worlds: 4})
	if t.Log(&out); err != nil {
		t.Fatal(err)
	}
	for _, f := range faults {
		t.Run(f.name, func(t *testing.T) {
			if c.leavesOut(f) {
				t.Skipf("LEFT OUT, as no tmpfs can be mounted: %v", c.mountable)
			}
			if s := c.scores[f.name]; s.passed != 1 {
				t.Errorf("passed %d times", s.passed)
			}
		})
	}
}

func TestALostDoubledOrTornDiscardShows(t *testing.T) {
	entry := func(id string) string {
		return "\nCurrent time: now\nProblem replicating public.orders to public.orders\n*\nid = " + id + "\n*\n"
	}
	want := []string{"public.orders id=1", "public.orders id=2"}
	if err := same("the file", want, discardsIn(entry("2")+entry("1"))); err != nil {
		t.Error(err)
	}
	for text, complaint := range map[string]string{
		entry("1"):                           "id=2 (-1)",
		entry("1") + entry("2") + entry("2"): "id=2 (+1)",
		entry("1") + entry("2")[:30]:         tornEntry,
	} {
		if err := same("the file", want, discardsIn(text)); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("got %v, want %s", err, complaint)
		}
	}
}
