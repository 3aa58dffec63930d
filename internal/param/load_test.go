package param

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/trail"
)

func homeWith(t *testing.T, files map[string]string) home.Home {
	t.Helper()
	h := home.At(t.TempDir())
	for name, text := range files {
		err := errors.Join(os.MkdirAll(filepath.Dir(h.Path(name)), 0o700), os.WriteFile(h.Path(name), []byte(text), 0o600))
		if err != nil {
			t.Fatal(err)
		}
	}
	return h
}

func TestLoad(t *testing.T) {
	h := homeWith(t, map[string]string{
		"dirprm/REP1.prm":  "REPLICAT rep1\nINCLUDE lib.mac\nOBEY ./dirprm/maps.oby\nMAP z, TARGET z;",
		"dirprm/lib.mac":   "\uFEFFNOLIST\r\nMACRO #m BEGIN MAP a, TARGET a; END;\r\nUSERID u, PASSWORD hunter2",
		"dirprm/maps.oby":  "HANDLECOLLISIONS\n#m() -- and no line end",
		"dirprm/mgr.prm":   "",
		"dirprm/other.prm": "REPLICAT rep1",
		"dirprm/loop.prm":  "OBEY dirprm/loop.oby",
		"dirprm/loop.oby":  "\nOBEY dirprm/loop.prm",
		"dirprm/bare.prm":  "PASSWORD x ENCRYPTKEY k",
	})
	f, err := Load(h, "Rep1")
	if err != nil || f.Complete() != nil {
		t.Fatal(err, f.Complete())
	}
	same(t, "maps", outline(f), "a>a; z>z")
	same(t, "place", f.Replicat.Maps[0].Pos.Origin(), "dirprm/maps.oby:2")
	same(t, "a toggle outlasts its file", f.Replicat.Maps[1].HandleCollisions, true)
	same(t, "listing", strings.Contains(f.Text, "USERID u, PASSWORD "+mask+"\n"), true)

	groups, err := List(h)
	same(t, "groups", fmt.Sprint(groups, err), "[bare loop other rep1] <nil>")
	f, err = Load(h, ManagerName)
	same(t, "manager", err == nil && f.Manager != nil, true)
	_, err = Load(h, "dirprm/other.prm")
	same(t, "a path may name any group", err, nil)
	f, _ = Load(h, "bare")
	same(t, "no target, no MAP and an unreadable password", strings.Count(f.Complete().Error(), "\n"), 2)

	for group, want := range map[string]string{
		"other": "dirprm/other.prm:1:10: the file is for group other, and names rep1",
		"loop":  `dirprm/loop.oby:2:6: the OBEY file "dirprm/loop.prm" includes itself`,
		"rep2":  "did you mean rep1?",
	} {
		_, err := Load(h, group)
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, fs.ErrNotExist) != (group == "rep2") {
			t.Errorf("%s: got %v, want %s", group, err, want)
		}
	}
}

func TestExamplesAreCompleteAndNeedNoNotes(t *testing.T) {
	paths, _ := filepath.Glob("../../configs/*.prm") // the pattern is well formed
	if len(paths) == 0 {
		t.Fatal("configs has no examples")
	}
	for _, path := range paths {
		f, err := Load(noHome, path)
		if err != nil {
			t.Fatal(err)
		}
		if err := f.Complete(); err != nil || f.Notes != nil || filepath.Base(path) != f.Group+extension {
			t.Errorf("%s is for %s: %v %v", path, f.Group, err, f.Notes)
		}
	}
}

func TestPatterns(t *testing.T) {
	name := trail.Name{Schema: "hr", Table: "Émp_2"}
	for text, want := range map[string]bool{
		"HR.éMP_2": true, `hr."Émp_2"`: true, `"HR".*`: false, `hr."É*"`: true, `hr."é*"`: false,
		"*.*": true, "émp_2": true, "pdb.hr.*": true, "h?.?mp*2": true, "hr.*p": false, "hr.émp_2?": false,
		"hr.**_*": true, `hr."Émp\*"`: false,
	} {
		p, err := ParsePattern(text)
		same(t, text, fmt.Sprint(p.Match(name), err), fmt.Sprint(want, nil))
	}
	target, _ := ParsePattern("*.t_*")
	same(t, "a star takes the whole name", target.For(name).String(), "hr.t_Émp_2")
	other, _ := ParsePattern("one.hr.*")
	same(t, "another container", other.Match(trail.Name{Catalog: "two", Schema: "hr", Table: "a"}), false)
	for _, bad := range []string{"", "a.", "a b", `"a`} {
		if _, err := ParsePattern(bad); err == nil {
			t.Errorf("%q was taken for a name", bad)
		}
	}
}

func TestTimes(t *testing.T) {
	local := time.Date(2027, 1, 2, 3, 4, 0, 0, time.Local)
	for text, want := range map[string]time.Time{
		"2027-01-02 03:04": local, "'2027/1/2 3:04:00'": local, "2027-01-02:03:04:00.000000": local,
		"2027-01-02":           time.Date(2027, 1, 2, 0, 0, 0, 0, time.Local),
		"2027-01-02t03:04:00z": time.Date(2027, 1, 2, 3, 4, 0, 0, time.UTC),
		"2027-01-02 03:04 -05": time.Date(2027, 1, 2, 8, 4, 0, 0, time.UTC),
	} {
		if got, err := ParseTime(text); err != nil || !got.Equal(want) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func TestCalendar(t *testing.T) {
	saturday := time.Date(2027, 1, 2, 2, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Duration{
		"REPORT AT 2:00":                    day,
		"REPORT AT 2:00 ON SATURDAY":        7 * day,
		"REPORT ON SUNDAY":                  22 * time.Hour,
		"REPORT ON MONDAY\nREPORT AT 02:01": time.Minute,
	} {
		same(t, text, mustParse(t, text).Report.At.Next(saturday).Sub(saturday), want)
	}
	same(t, "empty", Calendar{}.Next(saturday).IsZero(), true)
}
