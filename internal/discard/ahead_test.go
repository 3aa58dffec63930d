package discard

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/apply"
)

func TestEntriesMadeAgainAfterARestoreStandOnce(t *testing.T) {
	for _, last := range []int64{5, 6000} { // the second is ahead by more than tailSize
		path := filepath.Join(t.TempDir(), "rep1.dsc")
		session := func(entries []apply.Discard) {
			j := open(t, Options{Path: path})
			must(t, j.Append(entries))
			must(t, j.Settle(entries[len(entries)-1].ID))
			must(t, j.Close())
		}
		session(batchOf(1, last))
		again := batchOf(3, last)
		for i := range again {
			again[i].Time = again[i].Time.Add(time.Hour)
		}
		session(again[:1])
		other := []apply.Discard{discarded(last, "another record under an old ID"), discarded(last+1, "x")}
		session(append(again[1:len(again)-1], other...))
		if got, want := strings.Join(files(t, path), ""), textOf(batchOf(1, last))+textOf(other); got != want {
			t.Errorf("after %d entries the file has %d bytes, not %d", last, len(got), len(want))
		}
	}
}
