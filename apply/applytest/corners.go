package applytest

import (
	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
)

// corners are the planner's rarer turns, which random histories do not take.
func (s Subject) corners() []example {
	const (
		ignoreAll = "REPERROR (DEFAULT, IGNORE)\n"
		compared  = "MAP src.t, TARGET tgt.t, COMPARECOLS (ON UPDATE ALL, ON DELETE ALL);"
		numbers   = "CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, b INTEGER)"
	)
	return []example{{
		name: "key update onto a new row", schema: plainTable, given: "t #1|a",
		script: "insert t #2|b; update t #1 #2|-", want: "t #1|a", abend: errpolicy.DuplicateKey,
	}, {
		name: "key update to no number", schema: plainTable, params: "REPERROR (1722, IGNORE)", given: "t #1|a",
		script: "update t #1 #1|b; update t #1 x#|-; update t #1 #1|d", want: "t #1|d",
	}, {
		name: "overwritten version is no number", schema: numbers, params: ignoreAll, given: "t #1|1|1",
		skip:   unless(!s.IgnoresLengths, "strict types"),
		script: "update t #1 #1|x|2; update t #1 #1|3|-", want: "t #1|3|1", counts: &apply.Counts{Updates: 1, Ignores: 1},
	}, {
		name: "overwritten version lacks a value", schema: checkedTable, params: discardAll,
		script: "insert t #1|-; update t #1 #1|3", discards: "t#1400 t#1403",
	}, {
		name: "overwritten default breaks a check", params: discardAll,
		schema: "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER DEFAULT 0 CHECK (n > 0))",
		script: "insert t #1|-; update t #1 #1|3", discards: "t#2290 t#1403",
	}, {
		name: "two checks broken", params: discardAll,
		schema: "CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER CHECK (a > 0), b INTEGER CHECK (b > 0))",
		script: "insert t #1|0|0; insert t #2|1|1; insert t #3|1|0", want: "t #2|1|1", discards: "t#2290 t#2290",
	}, {
		name: "record without its key", schema: plainTable, params: discardAll, given: "t #1|a",
		script: "delete t #2; delete t -|a#; delete t #1", discards: "t#1403 t#6502",
	}, {
		name: "collision whose second write fails", schema: checkedTable, params: discardAll + "HANDLECOLLISIONS",
		given: "t #1|1 #2|2", script: "update t #2 #2|3; update t #1 #2|NULL", want: "t #1|1 #2|3", discards: "t#1407",
	}, {
		name: "compared with a default", schema: numbers, params: discardAll + compared,
		script: "insert t #1|1|-; update t #1|1|5 #1|2|5; update t #1|1|NULL #1|3|3", want: "t #1|3|3", discards: "t#1403",
	}, {
		name: "comparison in a discarded transaction", schema: numbers, given: "t #1|1|1 #2|1|1",
		params: "REPERROR (1, TRANSDISCARD)\nREPERROR (1403, IGNORE)\nMAP src.t, TARGET tgt.t, COMPARECOLS (ON UPDATE KEYANDMOD);",
		script: "delete t #9; commit; update t #1|1|1 #1|2|-; update t #1|2|1 #1|-|2; insert t #2|0|0; commit; update t #1|1|1 #1|4|-",
		want:   "t #1|4|1 #2|1|1", discards: "t#1 t#1 t#1",
	}, {
		name: "SQLEXEC sees earlier changes", schema: numbers,
		params: "MAP src.t, TARGET tgt.t, SQLEXEC (ID q, QUERY 'SELECT count(*) AS n FROM t WHERE a = :a', PARAMS (a = a)), " +
			"COLMAP (USEDEFAULTS, b = q.n);",
		script: "insert t #1|#|-; insert t #2|#|-; commit; insert t #3|#|-", want: "t #1|#|0 #2|#|1 #3|#|2",
	}, {
		name: "generated unique value held for a moment", skip: unless(s.Generated != "", "generated columns"), params: discardAll,
		schema:   "CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, b INTEGER " + s.Generated + " UNIQUE)",
		script:   "insert t #1|#1|-; insert t #2|#2|-; commit; update t #2 #2|#1|-; update t #2 #2|#3|-; delete t #1; delete t #2",
		discards: "t#1",
	}}
}
