package discard

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

var (
	source = &trail.Table{
		Name: trail.Name{Schema: "shop", Table: "item"}, Columns: []trail.Column{{Name: "id"}, {Name: "v"}},
	}
	route = &apply.Route{
		Source: source, TargetName: trail.Name{Schema: "main", Table: "copy"},
		Target: &apply.Table{Columns: []apply.Column{{Name: "copy_id"}, {Name: "copy_v"}}},
	}
)

func discarded(id int64, value string) apply.Discard {
	row := trail.Row{trail.Text(strconv.FormatInt(id, 10)), trail.Text(value)}
	return apply.Discard{
		ID: id, Time: time.Unix(1800000000, 0), Route: route,
		Record: &trail.Record{
			Op: trail.OpUpdate, Table: source, After: row, Pos: trail.Position{Seqno: 3, RBA: 90},
			Txn: &trail.Txn{CSN: "17", Start: trail.Position{Seqno: 3, RBA: 40}},
		},
		Changes: []apply.Change{{Op: trail.OpUpdate, After: row}},
		Err:     apply.Errorf(errpolicy.RowMissing, "no such row"),
		Rule:    errpolicy.Rule{Action: errpolicy.Discard, Origin: "rep1.prm:4"},
	}
}

func batchOf(first, last int64) (entries []apply.Discard) {
	for id := first; id <= last; id++ {
		entries = append(entries, discarded(id, "x"))
	}
	return entries
}

type fataler interface {
	Helper()
	Fatal(args ...any)
}

func must(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t fataler, o Options) *Journal {
	t.Helper()
	o.Group = "rep1"
	j, err := OpenJournal(o)
	must(t, err)
	return j
}

// files returns the text of the rolled files, oldest first, and then of the current one.
func files(t fataler, path string) (texts []string) {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(filepath.Dir(path), "rep1*.dsc"))
	must(t, err)
	for _, name := range names {
		text, err := os.ReadFile(name)
		must(t, err)
		texts = append(texts, string(text))
	}
	return texts
}

func textOf(entries []apply.Discard) string {
	var b []byte
	for i := range entries {
		b = appendEntry(b, "rep1", &entries[i])
	}
	return string(b)
}

func wantEntries(t fataler, path string, want []apply.Discard) {
	t.Helper()
	if got := strings.Join(files(t, path), ""); got != textOf(want) {
		t.Fatal("the files have", regexp.MustCompile(`id \d+`).FindAllString(got, -1), "in", len(got), "bytes; want",
			len(want), "entries in", len(textOf(want)))
	}
}

func TestOnlyCommittedEntriesReachTheFile(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(root, "")
		must(t, err)
		o := Options{Path: filepath.Join(dir, "rep1.dsc"), MaxBytes: rapid.SampledFrom([]int64{0, 1500}).Draw(t, "size")}
		j, last := open(t, o), int64(0)
		for range rapid.IntRange(1, 3).Draw(t, "commits") {
			n := rapid.Int64Range(1, 4).Draw(t, "entries")
			must(t, j.Append(batchOf(last+1, last+n)))
			last += rapid.Int64Range(0, n).Draw(t, "committed")
			if rapid.Bool().Draw(t, "crash") {
				must(t, j.Close())
				j = open(t, o)
			}
			must(t, j.Settle(last))
		}
		must(t, j.Close())
		wantEntries(t, o.Path, batchOf(1, last))
		for _, text := range files(t, o.Path) {
			if o.MaxBytes > 0 && int64(len(text)) > o.MaxBytes {
				t.Fatalf("a file has %d bytes", len(text))
			}
		}
	})
}

func TestCopyCutShortIsFinished(t *testing.T) {
	whole := textOf(batchOf(1, 3))
	for cut := len(textOf(batchOf(1, 1))); cut <= len(whole); cut += len(whole) / 24 {
		o := Options{Path: filepath.Join(t.TempDir(), "rep1.dsc")}
		j := open(t, o)
		must(t, errors.Join(j.Append(batchOf(1, 1)), j.Settle(1), j.Append(batchOf(2, 3)), j.Close()))
		must(t, os.WriteFile(o.Path, []byte(whole[:cut]), 0o600))
		j = open(t, o)
		must(t, errors.Join(j.Settle(3), j.Close()))
		wantEntries(t, o.Path, batchOf(1, 3))
	}
}

func TestCopyInterruptedAtARollover(t *testing.T) {
	o := Options{Path: filepath.Join(t.TempDir(), "rep1.dsc"), MaxBytes: int64(len(textOf(batchOf(1, 2))))}
	j := open(t, o)
	must(t, errors.Join(j.Append(batchOf(1, 3)), j.Settle(3), j.Append(batchOf(4, 8))))
	obstacle := strings.Replace(o.Path, "rep1.", "rep1.000003.", 1)
	must(t, os.Mkdir(obstacle, 0o700))
	if err := j.Settle(8); err == nil {
		t.Fatal("the file was renamed onto a folder")
	}
	must(t, errors.Join(j.Close(), os.Remove(obstacle)))
	j = open(t, o)
	must(t, errors.Join(j.Settle(8), j.Close()))
	wantEntries(t, o.Path, batchOf(1, 8))
}

func TestTornStagingFileKeepsWholeEntries(t *testing.T) {
	o := Options{Path: filepath.Join(t.TempDir(), "rep1.dsc")}
	j := open(t, o)
	must(t, errors.Join(j.Append(batchOf(1, 2)), j.Append(batchOf(3, 3))))
	must(t, errors.Join(j.stage.file.Truncate(j.stage.end-5), j.Close()))
	j = open(t, o)
	must(t, errors.Join(j.Settle(2), j.Append(batchOf(3, 4)), j.Settle(4), j.Close()))
	wantEntries(t, o.Path, batchOf(1, 4))
}

func TestAbendIsFinalAtOnce(t *testing.T) {
	o := Options{Path: filepath.Join(t.TempDir(), "rep1.dsc")}
	j, abend := open(t, o), discarded(0, "bad")
	abend.Role = apply.Diagnostic
	must(t, j.Append(append(batchOf(1, 2), abend)))
	wantEntries(t, o.Path, []apply.Discard{abend})
	must(t, errors.Join(j.Settle(1), j.Close()))
	wantEntries(t, o.Path, append([]apply.Discard{abend}, batchOf(1, 1)...))
}

func TestDeposedOwnerWritesNothing(t *testing.T) {
	o := Options{Path: filepath.Join(t.TempDir(), "rep1.dsc")}
	paused := open(t, o)
	must(t, paused.Append(batchOf(1, 2)))
	next := open(t, o)
	must(t, errors.Join(next.Settle(2), next.Append(batchOf(3, 3))))
	if err := paused.Settle(2); !errors.Is(err, apply.ErrFenced) {
		t.Fatalf("got %v, want ErrFenced", err)
	}
	must(t, errors.Join(paused.Close(), next.Settle(3), next.Close()))
	wantEntries(t, o.Path, batchOf(1, 3))
}

func TestPurgeAndCalendar(t *testing.T) {
	o := Options{Path: filepath.Join(t.TempDir(), "rep1.dsc"), Purge: true}
	o.Rollover = func(after time.Time) time.Time { return after.Add(time.Hour) }
	must(t, os.WriteFile(o.Path, []byte("old"), 0o600))
	j, yesterday := open(t, o), time.Now().Add(-24*time.Hour)
	must(t, errors.Join(j.Append(batchOf(1, 1)), j.Settle(1), os.Chtimes(o.Path, yesterday, yesterday)))
	must(t, errors.Join(j.Append(batchOf(2, 3)), j.Settle(3), j.Close()))
	if got := files(t, o.Path); !slices.Equal(got, []string{textOf(batchOf(1, 1)), textOf(batchOf(2, 3))}) {
		t.Fatalf("got %q", got)
	}
	if info, err := os.Stat(o.Path); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("got %v, %v; want a file that only its owner can read", info, err)
	}
}

func TestFullDiskPasses(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	o := Options{Path: filepath.Join(t.TempDir(), "rep1.dsc")}
	must(t, os.Symlink("/dev/full", o.Path))
	j := open(t, o)
	must(t, j.Append(batchOf(1, 2)))
	if err := j.Settle(2); apply.ClassOf(err) != errpolicy.ClassStorage {
		t.Fatalf("got %v, want an error of ClassStorage", err)
	}
	must(t, errors.Join(os.Remove(o.Path), j.Settle(2), j.Close()))
	wantEntries(t, o.Path, batchOf(1, 2))
}

func FuzzStagingFile(f *testing.F) {
	o := Options{Path: filepath.Join(f.TempDir(), "rep1.dsc")}
	j := open(f, o)
	path := j.stage.file.Name()
	must(f, errors.Join(j.Append(batchOf(1, 2)), j.Close()))
	seed, err := os.ReadFile(path)
	must(f, err)
	f.Add(seed)
	f.Add(append([]byte(stageMagic+"\x02"), seed[8:]...))
	f.Fuzz(func(t *testing.T, staged []byte) {
		must(t, os.WriteFile(path, staged, 0o600))
		j, err := OpenJournal(Options{Path: o.Path, Group: "rep1"})
		if newer := len(staged) > headerSize && string(staged[:7]) == stageMagic && staged[7] > stageVersion; newer != (err != nil) {
			t.Fatalf("got %v for a file that starts with %.8q", err, staged)
		}
		if err == nil {
			must(t, errors.Join(j.Settle(2), j.Close()))
		}
	})
}

func TestFolderIsNoDiscardFile(t *testing.T) {
	if _, err := OpenJournal(Options{Path: t.TempDir()}); apply.ClassOf(err) != errpolicy.ClassSetup {
		t.Fatalf("got %v for a folder, want an error of ClassSetup", err)
	}
}

func TestEntryText(t *testing.T) {
	d := discarded(7, "a\nid = 8\x1b[2J")
	_, got, _ := strings.Cut(textOf([]apply.Discard{d}), ", group ")
	const want = `REP1, discard id 7
Error 1403 ROW_MISSING, SQLSTATE 02000: no such row
Operation failed at seqno 3 rba 90, in the transaction beginning at seqno 3 rba 40, CSN 17
Discarding record on action DISCARD on error 1403 (rule at rep1.prm:4)
Problem replicating shop.item to main.copy
Record not found
Mapping problem with update record (target format)...
*
copy_id = 7
copy_v = "a\nid = 8\x1b[2J"
*
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	d = discarded(7, "NULL")
	d.Whole, d.Partial = true, true
	for _, want := range []string{"(source format)", "\nv = \"NULL\"\n", "MAXTRANSOPS"} {
		if got := textOf([]apply.Discard{d}); !strings.Contains(got, want) {
			t.Errorf("%q is not in\n%s", want, got)
		}
	}
}

func BenchmarkAppendAndSettle(b *testing.B) {
	j, entries := open(b, Options{Path: filepath.Join(b.TempDir(), "rep1.dsc")}), batchOf(1, 20000)
	for b.Loop() {
		must(b, errors.Join(j.Append(entries), j.Settle(20000)))
	}
	must(b, j.Close())
}
