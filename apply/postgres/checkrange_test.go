package postgres_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/applytest"
	"github.com/cairn-cdc/cairn/apply/internal/rig"
)

func TestPassingRanges(t *testing.T) {
	t.Parallel()
	s := newSchema(t)
	session := rig.Open(t, s.database(apply.TargetOptions{}).Target("g"))
	for i, c := range []struct {
		check string
		want  *apply.Range
	}{
		{"a >= 0", &apply.Range{Least: 0, Most: math.MaxInt64}},
		{"a < 7", &apply.Range{Least: math.MinInt64, Most: 6}},
		{"a BETWEEN -5 AND 10000000000", &apply.Range{Least: -5, Most: 10000000000}},
		{"n > 0 AND n <= 100 AND n < 50", &apply.Range{Least: 1, Most: 49}},
		{"a > 0 AND n > 0", nil},
		{"a > 0 AND a <> 5", nil},
		{"a > 0 AND a IS NOT NULL", nil},
		{"NOT (a > 0 AND a < 5)", nil},
		{"(a > 0 AND a < 5) IS FALSE", nil},
		{"a % 2 > 0", nil},
		{"n < 9.5", nil},
		{"f > 0", nil},
	} {
		name := fmt.Sprint("t", i)
		s.query(s.owner, fmt.Sprintf("CREATE TABLE %s (a bigint, n numeric, f real, CHECK (%s))", name, c.check))
		if got := session.Table(name).Checks[0].Passing; fmt.Sprint(got) != fmt.Sprint(c.want) {
			t.Errorf("CHECK (%s) passes %v, want %v", c.check, got, c.want)
		}
	}
}

func TestFoldedVersionsJustOutsideARangeAreDiscarded(t *testing.T) {
	const tables = "CREATE TABLE t (id int PRIMARY KEY, n numeric CHECK (n >= 0 AND n <= 5))"
	eachTuning(t, tables, func(s *schema, f *applytest.Fixture, tuning apply.Tuning) {
		admin := s.connect()
		for id, n := range []string{"-0.5", "5.01", "6e0", "NaN", "0.5", "5.00", "-0.0"} {
			script := fmt.Sprintf("insert t %[1]d|1; update t %[1]d %[1]d|%[2]s; update t %[1]d %[1]d|2; commit;", id, n)
			s.query(admin, "DROP TABLE IF EXISTS cairn_checkpoint, cairn_discards")
			f.OK(f.Group(f.Trail(script), "REPERROR (2290, DISCARD)\nMAP src.t, TARGET tgt.t;", tuning).Run(f.Context()))
			if got, outside := s.query(admin, "SELECT id FROM cairn_discards"), id < 4; (len(got) == 1) != outside {
				f.Errorf("a version with %s left the discards %v", n, got)
			}
		}
	})
}
