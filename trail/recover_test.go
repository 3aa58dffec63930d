package trail

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// snapshot is the content of a trail's files, by seqno.
type snapshot [][]byte

func snap(prefix string) (s snapshot) {
	for _, f := range must(Files(prefix)) {
		s = append(s, must(os.ReadFile(f.Path)))
	}
	return s
}

func (s snapshot) restore(prefix string) {
	check(os.MkdirAll(filepath.Dir(prefix), 0o700))
	for _, f := range must(Files(prefix)) {
		check(os.Remove(f.Path))
	}
	for seqno, content := range s {
		check(os.WriteFile(pathOf(prefix, seqno), content, 0o600))
	}
}

func pathOf(prefix string, seqno int) string { return Layout{Path: prefix}.FilePath(int64(seqno)) }

// crash ends a Writer as a kill would.
func crash(w *Writer) { w.release() }

func appendTxnNo(prefix string, n int) (last Txn) {
	w := must(OpenWriter(prefix, WriterOptions{}))
	last = w.Last()
	commit(w, n, 3)
	check(w.Close())
	return last
}

func TestCutAtEveryOffset(t *testing.T) {
	for name, write := range map[string]func(string){
		"inside a spanning transaction": writeSample,
		"the only file": func(prefix string) {
			w := must(OpenWriter(prefix, WriterOptions{}))
			commit(w, 4, 1)
			commit(w, 5, 1)
			check(w.Close())
		},
	} {
		t.Run(name, func(t *testing.T) {
			prefix := newPrefix(t)
			write(prefix)
			whole, all := snap(prefix), must(readFrom(prefix, Position{}))
			for size := range len(whole[len(whole)-1]) {
				checkCut(t, prefix, whole, all, size)
			}
		})
	}
}

func checkCut(t *testing.T, prefix string, whole snapshot, all []Record, size int) {
	t.Helper()
	newest := len(whole) - 1
	cut := append(slices.Clone(whole[:newest]), whole[newest][:size])
	cut.restore(prefix)
	kept := 0
	for i, rec := range all {
		if rec.First && rec.Pos.Compare(Position{int64(newest), int64(size)}) <= 0 {
			kept = i
		}
	}
	r := must(OpenReader(prefix, Position{}))
	defer r.Close()
	if recs, err := drain(r); err != nil || !sameRecords(recs, all[:kept]) {
		t.Fatalf("cut to %d: %d records and error %v, want %d", size, len(recs), err, kept)
	}
	if end := must(End(prefix)); end != r.Position() {
		t.Fatalf("cut to %d: End is %s, and the reader at %s", size, end, r.Position())
	}

	whole.restore(prefix) // as when a copy finishes
	if recs, err := drain(r); err != nil || !sameRecords(recs, all[kept:]) {
		t.Fatalf("grown from %d: %d more records and error %v, want %d", size, len(recs), err, len(all)-kept)
	}

	cut.restore(prefix)
	if last := appendTxnNo(prefix, 9); kept > 0 && last.Mark != all[kept-1].Txn.Mark {
		t.Fatalf("cut to %d: the writer's last is %+v", size, last)
	}
	after := must(OpenReader(prefix, Position{}))
	defer after.Close()
	wantCommits(t, after, strings.TrimSpace(commits(all[:kept])+" 9"))
	for _, lost := range all[kept+1:] {
		if recs, err := readFrom(prefix, lost.Pos); err == nil && after.ID() == r.ID() {
			t.Fatalf("cut to %d: the lost position %s now gives %d records", size, lost.Pos, len(recs))
		}
	}
}

func TestFlipAtEveryOffset(t *testing.T) {
	prefix := newPrefix(t)
	writeSample(prefix)
	whole, all := snap(prefix), must(readFrom(prefix, Position{}))
	for seqno, content := range whole {
		for at := range content {
			flipped := bytes.Clone(content)
			flipped[at] ^= 1 << (at % 8)
			check(os.WriteFile(pathOf(prefix, seqno), flipped, 0o600))
			recs, err := readFrom(prefix, Position{})
			damage, ok := errors.AsType[*DamageError](err)
			if !ok || damage.Pos.Seqno != int64(seqno) || damage.Pos.RBA > int64(at) || len(damage.Bytes) == 0 {
				t.Fatalf("flip in file %d at %d: got %v", seqno, at, err)
			}
			if n := max(0, len(recs)-1); !sameRecords(recs[:n], all[:n]) {
				t.Fatalf("flip in file %d at %d changed a record", seqno, at)
			}
			if seqno < len(whole)-1 {
				continue
			}
			_, err = OpenWriter(prefix, WriterOptions{})
			if _, ok := errors.AsType[*DamageError](err); !ok || !bytes.Equal(snap(prefix)[seqno], flipped) {
				t.Fatalf("flip at %d: the writer got %v, or changed the file", at, err)
			}
		}
		check(os.WriteFile(pathOf(prefix, seqno), content, 0o600))
	}
}

func TestTornTail(t *testing.T) {
	prefix := newPrefix(t)
	w := must(OpenWriter(prefix, WriterOptions{}))
	commit(w, 1, 1)
	check(w.Sync())
	commit(w, 2, 1)
	second := int(w.rba())
	begin(w, 3, 2)
	check(w.flush())
	crash(w)
	content := snap(prefix)[0]
	for size := int(w.file.settled); size <= len(content); size++ {
		snapshot{append(content[:size:size], make([]byte, size%2*40)...)}.restore(prefix)
		want := "1"
		if size >= second {
			want = "1 2"
		}
		r := must(OpenReader(prefix, Position{}))
		wantCommits(t, r, want)
		appendTxnNo(prefix, 4)
		wantCommits(t, r, "4")
		check(r.Close())
	}
}

func TestFilesOutOfPlace(t *testing.T) {
	other := newPrefix(t)
	writeSample(other)
	for want, harm := range map[string]func(prefix string){
		"1 is missing; the first one available": func(p string) { check(os.Remove(pathOf(p, 1))) },
		"aa000000000 is missing":                func(p string) { check(os.Remove(pathOf(p, 0))) },
		"the file is incomplete":                func(p string) { check(os.Truncate(pathOf(p, 1), 200)) },
		"made anew":                             func(p string) { check(os.WriteFile(pathOf(p, 1), snap(other)[1], 0o600)) },
		"has been renamed":                      func(p string) { check(os.Rename(pathOf(p, 2), pathOf(p, 1))) },
		"format version 2": func(p string) {
			s := snap(p)
			s[0][8] = 2
			s.restore(p)
		},
	} {
		prefix := newPrefix(t)
		writeSample(prefix)
		harm(prefix)
		if _, err := readFrom(prefix, Position{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNewerFormatIsNotDamage(t *testing.T) {
	prefix := newPrefix(t)
	writeSample(prefix)
	files := snap(prefix)
	for _, file := range files {
		le.PutUint16(file[8:], formatVersion+1)
		le.PutUint32(file[56:], crc32.Checksum(file[:56], castagnoli))
	}
	files.restore(prefix)
	_, errRead := readFrom(prefix, Position{})
	_, errWrite := OpenWriter(prefix, WriterOptions{})
	for _, err := range []error{errRead, errWrite} {
		if _, newer := errors.AsType[*VersionError](err); !newer {
			t.Errorf("got %v, want a newer version", err)
		}
	}
	if !reflect.DeepEqual(snap(prefix), files) {
		t.Error("the writer changed a trail that it cannot read")
	}
}

func TestWriterRefusesALostNewestFile(t *testing.T) {
	prefix := newPrefix(t)
	writeSample(prefix)
	check(os.Remove(pathOf(prefix, len(snap(prefix))-1)))
	_, err := OpenWriter(prefix, WriterOptions{})
	if _, missing := errors.AsType[*MissingFileError](err); !missing {
		t.Errorf("got %v, want a missing file", err)
	}
}

func TestLastOutlivesPurging(t *testing.T) {
	prefix := newPrefix(t)
	w := must(OpenWriter(prefix, WriterOptions{FileSize: 1}))
	commit(w, 1, 1)
	end := w.Position()
	begin(w, 2, 1)
	check(w.Close())
	if got := must(End(prefix)); got != end {
		t.Errorf("End is %s, want %s", got, end)
	}
	check(os.Remove(pathOf(prefix, 0)))
	if last := appendTxnNo(prefix, 3); last.CSN != "1" || last.Mark != "m1" {
		t.Errorf("the last transaction is %+v", last)
	}
}

// Whatever the writer does, a live reader sees just what is finally in the trail, and all that was synced.
func TestRandomHistories(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		prefix := filepath.Join(must(os.MkdirTemp(dir, "")), "aa")
		opts := WriterOptions{FileSize: rapid.Int64Range(1, 2000).Draw(t, "file size")}
		w, r := must(OpenWriter(prefix, opts)), must(OpenReader(prefix, Position{}))
		defer r.Close()
		var seen []Record
		for n, step := range rapid.SliceOfN(rapid.IntRange(0, 63), 1, 12).Draw(t, "steps") {
			begin(w, n+1, step/8)
			if step&1 != 0 {
				check(w.flush())
			}
			seen = append(seen, must(drain(r))...)
			switch step & 6 {
			case 0:
				check(w.Abandon())
			case 2:
				crash(w)
				seen = append(seen, must(drain(r))...)
				w = must(OpenWriter(prefix, opts))
			case 4:
				check(w.Commit())
			case 6:
				check(cmp.Or(w.Commit(), w.Sync()))
				if seen = append(seen, must(drain(r))...); !strings.HasSuffix(commits(seen), fmt.Sprint(n+1)) {
					t.Fatalf("transaction %d is synced, and the reader has %q", n+1, commits(seen))
				}
			}
		}
		check(w.Close())
		if seen = append(seen, must(drain(r))...); !sameRecords(seen, must(readFrom(prefix, Position{}))) {
			t.Fatalf("the live reader saw %q, which is not what the trail has", commits(seen))
		}
	})
}

func TestFollowALiveWriter(t *testing.T) {
	const total = 300
	prefix := newPrefix(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	done := make(chan struct{})
	defer func() { <-done }()
	go func() {
		defer close(done)
		w := must(OpenWriter(prefix, WriterOptions{FileSize: 1500}))
		for n := 1; n <= total; n++ {
			begin(w, 0, n%90)
			check(w.Abandon())
			commit(w, n, n%40)
			check(w.Sync())
		}
		check(w.Close())
	}()
	r := must(OpenReader(prefix, Position{}))
	defer r.Close()
	var rec Record
	for n, changes := 1, 0; n <= total; {
		switch err := r.Next(&rec); {
		case errors.Is(err, ErrEnd) && changes == 0:
			check(r.Wait(ctx))
		case err != nil || rec.Txn.CSN != txnNo(n).CSN:
			t.Fatalf("in transaction %d: record %+v, error %v", n, rec, err)
		case rec.Op != OpCommit:
			changes++
		case changes != n%40:
			t.Fatalf("transaction %d has %d changes", n, changes)
		default:
			n, changes = n+1, 0
		}
	}
}

// The fuzzer's frames get good checksums, so that it reaches the decoding behind them.
func FuzzReader(f *testing.F) {
	for _, content := range snap("testdata/v1/aa") {
		f.Add(content[headerSize:])
	}
	prefix := newPrefix(f)
	f.Fuzz(func(t *testing.T, body []byte) {
		h := header{settled: int64(headerSize + len(body))}
		content := append(h.encode(), body...)
		for at := headerSize; at+frameHead <= len(content); {
			end := at + frameHead + int(le.Uint32(content[at+4:]))
			if end <= len(content) {
				le.PutUint32(content[at:], h.checksum(content[at:end], int64(at)))
			}
			at = end
		}
		snapshot{content}.restore(prefix)
		recs, err := readFrom(prefix, Position{})
		if _, damaged := errors.AsType[*DamageError](err); err != nil && !damaged {
			t.Fatalf("got %v, want damage", err)
		}
		for _, rec := range recs {
			if rec.Txn == nil || isChange(rec.Op) && checkChange(&rec) != nil {
				t.Fatalf("read the invalid record %+v", rec)
			}
		}
	})
}

func TestAWriterThatWritesNothingLeavesACutTrailAlone(t *testing.T) {
	prefix := newPrefix(t)
	writeSample(prefix)
	cut := snap(prefix)
	newest := len(cut) - 1
	cut[newest] = cut[newest][:len(cut[newest])-3]
	cut.restore(prefix)
	check(must(OpenWriter(prefix, WriterOptions{})).Close())
	if !slices.EqualFunc(snap(prefix), cut, slices.Equal) {
		t.Error("the files have changed")
	}
}
