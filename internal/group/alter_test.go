package group

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/trail"
)

func TestSurveyCountsOnlyWithinItsPatience(t *testing.T) {
	const transactions = 5000
	prefix := filepath.Join(t.TempDir(), "aa")
	w := must(trail.OpenWriter(prefix, trail.WriterOptions{}))
	rec := trail.Record{Op: trail.OpTruncate, Table: &trail.Table{Name: trail.Name{Table: "t"}}}
	for n := range uint64(transactions) {
		if err := errors.Join(w.Begin(trail.Txn{CSN: trail.CSNOf(n + 1)}), w.Append(&rec), w.Commit()); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(w.Sync(), w.Close()); err != nil {
		t.Fatal(err)
	}
	end := must(trail.End(prefix))
	for patience, exact := range map[time.Duration]bool{0: false, time.Hour: true} {
		a := Alteration{To: end}
		a.survey(openTrail(prefix, false), patience)
		if a.Exact != exact || (a.Transactions == transactions) != exact || a.Bytes != end.RBA {
			t.Errorf("with a patience of %s: %+v", patience, a)
		}
	}
}
