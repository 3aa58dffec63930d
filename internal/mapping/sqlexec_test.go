package mapping_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/mapping"
	"github.com/cairn-cdc/cairn/trail"
)

// echo is a database that answers each query with its first argument in angle brackets, and keeps a log.
type echo struct {
	log   []string
	fails errpolicy.Number
}

func (e *echo) Query(_ context.Context, q apply.Query) (apply.Result, error) {
	var args trail.Row
	for _, a := range q.Args {
		args = append(args, a.Value)
	}
	e.log = append(e.log, q.Procedure.String()+strings.Join(q.Parts, "_")+" "+showRow(args, len(args)))
	if e.fails != 0 {
		return apply.Result{}, apply.Errorf(e.fails, "it failed")
	}
	result := apply.Result{Columns: []trail.Column{{Name: "NAME", Kind: trail.KindText}}}
	if args.At(0).Text != "none" {
		result.Row = trail.Row{trail.Text("<" + args.At(0).Text + ">")}
	}
	return result, nil
}

func lookUp(t *testing.T, options string) *apply.Route {
	t.Helper()
	return bind(t, "MAP s.t, TARGET d.t, SQLEXEC (ID q, "+options+"), COLMAP (USEDEFAULTS, v = q.name);",
		"s.t:"+pairs, "d.t:"+pairs)[0]
}

func TestPlaceholdersAreBound(t *testing.T) {
	for options, want := range map[string]string{
		"QUERY ':v, :ID::text, :v', PARAMS (id = id, v = v)": "_, _::text, _ '; drop|1|'; drop",
		`QUERY ':a, '':a'', ":a", $$:a$$', PARAMS (a = id)`:  `_, ':a', ":a", $$:a$$ 1`,
		"QUERY ':a, b[1:n], j ? k -- :a', PARAMS (a = id)":   "_, b[1:n], j ? k -- :a 1",
		"QUERY 'select ?, ?', PARAMS (p2 = id, p1 = v)":      "select _, _ '; drop|1",
		"QUERY 'select $2, $1', PARAMS (a = id, b = v)":      "select _, _ '; drop|1",
		"SPNAME app.f, PARAMS (a = id + 1)":                  "app.f 2",
	} {
		r, db := lookUp(t, options), &echo{}
		outcome(t, r, record(r.Source, "insert 1|'; drop"), apply.Env{DB: db})
		if !r.Queries || !slices.Equal(db.log, []string{want}) {
			t.Errorf("%s ran %q, want %q", options, db.log, want)
		}
	}
}

func TestLookUp(t *testing.T) {
	const query = "QUERY 'q :v', PARAMS (v = v)"
	for _, c := range []struct {
		options, record string
		fails           errpolicy.Number
		want            string
		queries         int
	}{
		{"", "insert 1|a", 0, "insert 1|<a>", 1},
		{"", "insert 1|none", 0, "insert 1|-", 1},
		{"", "update 1", 0, "update 1|-", 1},
		{"ALLPARAMS REQUIRED", "update 1", 0, "update 1|-", 0},
		{"ON UPDATE", "insert 1|a", 0, "insert 1|-", 0},
		{"", "insert 1|a", errpolicy.InvalidNumber, "insert 1|-", 1},
		{"", "insert 1|a", errpolicy.TableMissing, "error 942", 1},
		{"", "insert 1|a", errpolicy.Syntax, "error 900", 1},
		{"ERROR IGNORE", "insert 1|a", errpolicy.TableMissing, "insert 1|-", 1},
		{"", "insert 1|a", errpolicy.DeadlockDetected, "error 60", 1},
		{"ERROR FATAL", "insert 1|a", errpolicy.ConnectionLost, "error 3113", 1},
		{"ERROR RAISE", "insert 1|a", errpolicy.TableMissing, "error 942", 1},
		{"ERROR FINAL", "insert 1|a", errpolicy.TableMissing, "error 942", 1},
		{"ERROR FATAL", "insert 1|a", errpolicy.TableMissing, "abend", 1},
	} {
		r, db := lookUp(t, query+" "+c.options), &echo{fails: c.fails}
		if got := outcome(t, r, record(r.Source, c.record), apply.Env{DB: db}); got != c.want || len(db.log) != c.queries {
			t.Errorf("%+v: got %q after %d queries", c, got, len(db.log))
		}
	}
}

func TestIgnoredErrorsAreReported(t *testing.T) {
	for option, want := range map[string]int{"IGNORE": 1, "REPORT": 3} {
		reports := 0
		r := bindWith(t, mapping.Options{Report: func(string) { reports++ }},
			"MAP s.t, TARGET d.t, SQLEXEC (ID q, QUERY 'q', NOPARAMS, ERROR "+option+");",
			sourceTable("s.t:"+pairs), targets("d.t:"+pairs))[0]
		for range 3 {
			outcome(t, r, record(r.Source, "insert 1|a"), apply.Env{DB: &echo{fails: errpolicy.Syntax}})
		}
		if reports != want {
			t.Errorf("ERROR %s made %d reports, want %d", option, reports, want)
		}
	}
}

func TestCallsRunAroundTheFilter(t *testing.T) {
	r := bind(t, `MAP s.t, TARGET d.t, SQLEXEC (ID late, QUERY 'late :v', PARAMS (v = early.name)),
		SQLEXEC (ID early, QUERY 'early :v', PARAMS (v = v), BEFOREFILTER), FILTER (@STREQ(@GETVAL(early.name), '<a>'));`,
		"s.t:"+pairs, "d.t:"+pairs)[0]
	db := &echo{}
	for _, spec := range []string{"insert 1|a", "insert 1|b", "insert 1|none"} {
		db.log = append(db.log, outcome(t, r, record(r.Source, spec), apply.Env{DB: db}))
	}
	if want := []string{"early _ a", "late _ <a>", "insert 1|a", "early _ b", "", "early _ none", ""}; !slices.Equal(db.log, want) {
		t.Errorf("got %q, want %q", db.log, want)
	}
}

func TestOldKeyIsLookedUpToo(t *testing.T) {
	r := bind(t, "MAP s.t, TARGET d.t, SQLEXEC (ID q, QUERY 'q :id', PARAMS (id = id)), COLMAP (k = q.name);",
		"s.t:"+pairs, "d.t: k text key")[0]
	if got := outcome(t, r, record(r.Source, "update 1 > 2"), apply.Env{DB: &echo{}}); got != "update <1> > <2>" {
		t.Errorf("got %q", got)
	}
}

func TestKeptResultsDoNotOutliveARollback(t *testing.T) {
	for frequency, want := range map[string]string{"MAP": "1 2 3 1 2", "ONCE": "1 1", "TRANSACTION": "1 3 1"} {
		r, db := lookUp(t, "QUERY ':id', PARAMS (id = id), EXEC "+frequency), &echo{}
		for _, n := range []int64{1, 2, 3, 1, 2} {
			rec := record(r.Source, fmt.Sprint("insert ", n))
			rec.Pos.RBA, rec.Txn.Start.RBA = n, n/3
			outcome(t, r, rec, apply.Env{DB: db})
		}
		if got := strings.ReplaceAll(strings.Join(db.log, " "), "_ ", ""); got != want {
			t.Errorf("EXEC %s ran for the records %s, want %s", frequency, got, want)
		}
	}
}
