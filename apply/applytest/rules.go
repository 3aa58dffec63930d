package applytest

import (
	"slices"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
)

const (
	failedTable = "; CREATE TABLE failed (id INTEGER, err INTEGER)"
	failedMap   = "INSERTALLRECORDS, COLMAP (id = id, err = @GETENV('LASTERR', 'DBERRNUM'))"
	exceptAll   = "MAP src.*, TARGET tgt.*, MAPEXCEPTION (TARGET tgt.failed, " + failedMap + ");"
	// oneMiss has an update that finds no row, in the middle of the second of three transactions.
	oneMiss = "insert t #1|a; commit; insert t #2|b; update t #9 #9|x; insert t #3|c; commit; insert t #4|d"
)

// ruleExamples are REPERROR's actions, and the ways around collisions and conflicts that come before them.
func ruleExamples() []example {
	return slices.Concat(recordActions(), transactionActions(), collisions(), conflicts())
}

func recordActions() []example {
	const allButMiss = "t #1|a #2|b #3|c #4|d"
	abending := func(name, params string) example {
		return example{
			name: name, schema: plainTable, params: params, script: oneMiss, want: "t #1|a",
			counts: &apply.Counts{Inserts: 1}, abend: errpolicy.RowMissing, applied: 1,
		}
	}
	return []example{
		abending("no rule", ""),
		abending("ABEND", discardAll+"REPERROR (1403, ABEND)"),
		abending("RESET", discardAll+"REPERROR RESET"),
		abending("RETRYOP gives up", "REPERROR (1403, RETRYOP MAXRETRIES 2, RETRYDELAY 0)"),
		abending("TRANSABORT gives up", "REPERROR (1403, TRANSABORT, MAXRETRIES 2, DELAYCSECS 1)"),
		abending("EXCEPTION without a map", "REPERROR (DEFAULT, EXCEPTION)"),
		abending("TRANSEXCEPTION without a map", "REPERROR (1403, TRANSEXCEPTION)"),
		abending("exceptions table missing", "REPERROR (DEFAULT, EXCEPTION)\n"+exceptAll),
		{
			name: "DISCARD", schema: plainTable, params: "REPERROR (1403, DISCARD)", script: oneMiss,
			want: allButMiss, discards: "t#1403", counts: &apply.Counts{Inserts: 4, Discards: 1},
		}, {
			name: "IGNORE in a MAP", schema: plainTable, script: oneMiss,
			params: "REPERROR (1403, ABEND)\nMAP src.t, TARGET tgt.t, REPERROR (ROW_MISSING, IGNORE);",
			want:   allButMiss, counts: &apply.Counts{Inserts: 4, Ignores: 1},
		}, {
			name: "EXCEPTIONSONLY", schema: plainTable + failedTable, script: oneMiss,
			params: "REPERROR (DEFAULT, EXCEPTION)\nMAP src.t, TARGET tgt.t;\n" +
				"MAP src.t, TARGET tgt.failed, EXCEPTIONSONLY, " + failedMap + ";",
			want: allButMiss + "; failed #9|1403", counts: &apply.Counts{Inserts: 4, Exceptions: 1},
		}, {
			name: "DEFAULT2", schema: plainTable, script: oneMiss, params: "REPERROR (DEFAULT, EXCEPTION)\nREPERROR (DEFAULT2, DISCARD)",
			want: allButMiss, discards: "t#1403",
		}, {
			name: "RAISEERROR", schema: checkedTable, script: "insert t #1|1; insert t #2|7",
			params: "MAP src.t, TARGET tgt.t, FILTER (n < 5, RAISEERROR 9001), REPERROR (9001, DISCARD);",
			want:   "t #1|1", discards: "t#9001",
		}, {
			name: "missing table", schema: plainTable, script: "insert t #1|a",
			params: discardAll + "MAP src.t, TARGET tgt.gone;\nMAP src.t, TARGET tgt.t;", want: "t #1|a", discards: "gone#942",
		},
	}
}

func transactionActions() []example {
	return []example{{
		name: "TRANSDISCARD", schema: plainTable + failedTable, params: "REPERROR (1403, TRANSDISCARD)\n" + exceptAll,
		script: oneMiss, want: "t #1|a #4|d", discards: "t#1403 t#1403 t#1403", counts: &apply.Counts{Inserts: 2, Discards: 3},
	}, {
		name: "TRANSDISCARD with two targets", schema: plainTable + "; CREATE TABLE u (id INTEGER PRIMARY KEY, v VARCHAR(3))",
		params: "REPERROR (1, TRANSDISCARD)\nMAP src.t, TARGET tgt.t, WHERE (v = 'a');\nMAP src.t, TARGET tgt.u;", given: "u #2|x",
		script: "insert t #1|a; insert t #2|b; commit; insert t #3|a", want: "t #3|a; u #2|x #3|a",
		discards: "t#1 u#1 u#1", counts: &apply.Counts{Inserts: 1, Discards: 2},
	}, {
		name: "TRANSDISCARD after a DISCARD", schema: checkedTable, params: discardAll + "REPERROR (1403, TRANSDISCARD)",
		script: "insert t #1|-1; delete t #2; commit; insert t #3|1", want: "t #3|1", discards: "t#1403 t#1403",
	}, {
		name: "TRANSDISCARD takes a truncate back", schema: plainTable, params: "REPERROR (1403, TRANSDISCARD)", given: "t #1|a",
		script: "truncate t #; delete t #1; commit; update t #1 #1|b", want: "t #1|b", discards: "t#1403 t#1403",
	}, {
		name: "TRANSEXCEPTION keeps a truncate", schema: plainTable + "; CREATE TABLE failed (err INTEGER)", given: "t #1|a",
		params: "REPERROR (1403, TRANSEXCEPTION)\nMAP src.t, TARGET tgt.t, " +
			"MAPEXCEPTION (TARGET tgt.failed, INSERTALLRECORDS, COLMAP (err = @GETENV('LASTERR', 'DBERRNUM')));",
		script: "truncate t; delete t 5", want: "t #1|a; failed 1403 1403",
	}, {
		name: "TRANSEXCEPTION", schema: plainTable + failedTable, params: "REPERROR (1403, TRANSEXCEPTION)\n" + exceptAll,
		script: oneMiss, want: "t #1|a #4|d; failed #2|1403 #9|1403 #3|1403", counts: &apply.Counts{Inserts: 2, Exceptions: 3},
	}}
}

// commitErrors come from a deferred foreign key, whether the database or cairn checks it.
func (s Subject) commitErrors() []example {
	const deferred = parentTable +
		"CREATE TABLE c (id INTEGER PRIMARY KEY, pid INTEGER REFERENCES p (id) DEFERRABLE INITIALLY DEFERRED)" + failedTable
	const script = "insert c #1|#1; insert p #1|a; commit; insert p #2|b; insert c #2|#9; commit; insert p #3|c"
	const good = "p #1|a #3|c; c #1|#1"
	skip := unless(s.DeferrableKeys, "deferrable foreign keys")
	return []example{{
		name: "ABEND at commit", skip: skip, schema: deferred, script: script,
		want: "p #1|a; c #1|#1", abend: errpolicy.ParentMissing, applied: 1,
	}, {
		name: "TRANSDISCARD at commit", skip: skip, schema: deferred, script: script, params: "REPERROR (2291, TRANSDISCARD)",
		want: good, discards: "p#2291 c#2291",
	}, {
		name: "TRANSEXCEPTION at commit", skip: skip, schema: deferred, script: script,
		params: "REPERROR (2291, TRANSEXCEPTION)\n" + exceptAll, want: good + "; failed #2|2291 #2|2291",
	}, {
		name: "deferrable unique key broken", skip: unless(s.DeferrableUniques, "deferrable unique keys"),
		schema: "CREATE TABLE t (id INTEGER PRIMARY KEY, pos INTEGER UNIQUE DEFERRABLE)", given: "t #1|#1",
		params: "REPERROR (1, TRANSDISCARD)", script: "insert t #2|#1; commit; insert t #3|#3", want: "t #1|#1 #3|#3", discards: "t#1",
	}}
}

func collisions() []example {
	const handle = discardAll + "HANDLECOLLISIONS"
	return []example{{
		name: "duplicate insert", schema: plainTable, params: handle, given: "t #1|a",
		script: "insert t #1|b; insert t #2|c; insert t #2|d", want: "t #1|b #2|d",
		counts: &apply.Counts{Inserts: 3, InsertCollisions: 2},
	}, {
		name: "missing update and delete", schema: plainTable, params: handle,
		script: "update t #1 #1|b; delete t #2",
		counts: &apply.Counts{Updates: 1, Deletes: 1, UpdateCollisions: 1, DeleteCollisions: 1},
	}, {
		name: "key update without its row", schema: plainTable, params: handle,
		script: "update t #1 #2|b; update t #3 #4|-", want: "t #2|b", discards: "t#1403",
		counts: &apply.Counts{Updates: 1, UpdateCollisions: 1, Discards: 1},
	}, {
		name: "key update onto a row", schema: plainTable, params: handle, given: "t #1|a #2|x #3|c #4|x #6|x",
		script: "update t #1 #2|b; update t #3 #4|-; update t #5 #6|e", want: "t #2|b #4|c #6|e",
		counts: &apply.Counts{Updates: 3, UpdateCollisions: 3},
	}, {
		name: "clash on another unique key", schema: uniqueTable, params: handle, given: "t #1|a# #2|b# #3|c#",
		script: "insert t #4|a#; insert t #2|a#; update t #2 #3|a#", want: "t #1|a# #2|b# #3|c#", discards: "t#1 t#1 t#1",
		counts: &apply.Counts{Discards: 3},
	}, {
		name: "UNTIL CSN", schema: plainTable, params: handle + " UNTIL CSN 1", given: "t #1|a",
		script: "insert t #1|b; commit; insert t #1|c", want: "t #1|b", discards: "t#1",
	}, {
		name: "INSERTMISSINGUPDATES", schema: plainTable, params: discardAll + "INSERTMISSINGUPDATES",
		script: "update t #1 #1|a; update t #1 #1|b; update t #2 #2|-; delete t #3", want: "t #1|b", discards: "t#1403 t#1403",
		counts: &apply.Counts{Updates: 2, UpdateCollisions: 1, Discards: 2},
	}, {
		name: "OVERRIDEDUPS", schema: plainTable, params: discardAll + "OVERRIDEDUPS", given: "t #1|a",
		script: "insert t #1|b; update t #2 #2|c", want: "t #1|b", discards: "t#1403",
		counts: &apply.Counts{Inserts: 1, InsertCollisions: 1, Discards: 1},
	}}
}

// conflicts has an example for each resolution of each conflict. Three records meet it,
// whose values of n are less than, equal to and greater than their rows' 5.
func conflicts() (all []example) {
	const (
		inserts = "insert t #1|4|r; insert t #2|5|r; insert t #3|6|r"
		updates = "update t #1|2|r #1|4|r; update t #2|2|r #2|5|r; update t #3|2|r #3|6|r"
		deletes = "delete t #1|4|r; delete t #2|5|r; delete t #3|6|r"
	)
	const given, overwritten = "t #1|5|o #2|5|o #3|5|o", "t #1|4|r #2|5|r #3|6|r"
	results := map[string]string{
		"USEMAX (n)": "t #1|5|o #2|5|o #3|6|r", "USEMAXEQ (n)": "t #1|5|o #2|5|r #3|6|r",
		"USEMIN (n)": "t #1|4|r #2|5|o #3|5|o", "USEMINEQ (n)": "t #1|4|r #2|5|r #3|5|o",
		"USEDELTA": "t #1|7|r #2|8|r #3|9|r",
	}
	for conflict, c := range []struct {
		given, script, overwritten, discard string
		counts                              apply.Counts
	}{
		apply.InsertRowExists:  {given, inserts, overwritten, "t#1 ", apply.Counts{Inserts: 3}},
		apply.UpdateRowExists:  {given, updates, overwritten, "t#1403 ", apply.Counts{Updates: 3}},
		apply.UpdateRowMissing: {"", updates, overwritten, "t#1403 ", apply.Counts{Updates: 3}},
		apply.DeleteRowExists:  {given, deletes, "", "t#1403 ", apply.Counts{Deletes: 3}},
		apply.DeleteRowMissing: {"", deletes, "", "t#1403 ", apply.Counts{Deletes: 3}},
	} {
		c.counts.Conflicts[conflict] = 3
		for _, method := range resolutions[:allowedResolutions[conflict]] {
			e := example{
				name: conflictNames[conflict] + " " + method, given: c.given, script: c.script, want: c.given, counts: &c.counts,
				schema: "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER, v VARCHAR(3))",
				params: "REPERROR (DEFAULT, IGNORE)\nMAP src.t, TARGET tgt.t, COMPARECOLS (ON UPDATE ALL, ON DELETE ALL)" +
					either(method == "", "", ", "+resolveClause(conflictNames[conflict], method)) + ";",
			}
			switch method {
			case "":
				e.name, e.counts = e.name+"unresolved", &apply.Counts{Ignores: 3}
			case "DISCARD":
				e.discards, e.counts = c.discard+c.discard+c.discard, &apply.Counts{Discards: 3}
			case "OVERWRITE":
				e.want = c.overwritten
			case "IGNORE":
			default:
				e.want = results[method]
			}
			all = append(all, e)
		}
	}
	return all
}
