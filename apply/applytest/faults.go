package applytest

import (
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
)

const (
	plainTable   = "CREATE TABLE t (id INTEGER PRIMARY KEY, v VARCHAR(3))"
	uniqueTable  = "CREATE TABLE t (id INTEGER PRIMARY KEY, u VARCHAR(9) UNIQUE)"
	checkedTable = "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER NOT NULL CHECK (n > 0))"
	keylessTable = "CREATE TABLE t (a INTEGER, b VARCHAR(9))"
	parentTable  = "CREATE TABLE p (id INTEGER PRIMARY KEY, v VARCHAR(3));"
	family       = parentTable + "CREATE TABLE c (id INTEGER PRIMARY KEY, pid INTEGER REFERENCES p (id))"
	discardAll   = "REPERROR (DEFAULT, DISCARD)\n"
)

// faults are mistakes that appliers are known to make.
func (s Subject) faults() []example {
	return slices.Concat(orderFaults(), s.keyFaults(), s.valueFaults(), s.hiddenErrors())
}

func orderFaults() []example {
	return []example{{
		name: "key update", schema: plainTable, given: "t #1|a",
		script: "update t #1 #2|-", want: "t #2|a",
	}, {
		name: "key update of a new row", schema: plainTable,
		script: "insert t #1|a; update t #1 #2|-; insert t #1|b", want: "t #1|b #2|a",
	}, {
		name: "keys swapped", schema: plainTable, given: "t #1|a #2|b",
		script: "update t #1 #3|-; update t #2 #1|-; update t #3 #2|-", want: "t #1|b #2|a",
	}, {
		name: "unique value freed by an update", schema: uniqueTable, given: "t #1|a#",
		script: "update t #1 #1|b#; commit; insert t #2|a#", want: "t #1|b# #2|a#",
	}, {
		name: "unique value freed by a delete", schema: uniqueTable, given: "t #1|x#",
		script: "delete t #1; commit; insert t #2|x#", want: "t #2|x#",
	}, {
		name: "unique values swapped", schema: uniqueTable, given: "t #1|a# #2|b#",
		script: "update t #1 #1|tmp#; update t #2 #2|a#; update t #1 #1|b#", want: "t #1|b# #2|a#",
	}, {
		name: "swap replayed over its end state", schema: uniqueTable, given: "t #1|b# #2|a#",
		params: "HANDLECOLLISIONS\nREPERROR (1, IGNORE)",
		script: "insert t #1|a#; insert t #2|b#; commit; update t #1 #1|tmp#; update t #2 #2|a#; update t #1 #1|b#",
		want:   "t #1|b# #2|a#", counts: &apply.Counts{Updates: 3, Ignores: 2},
	}, {
		name: "insert and delete", schema: plainTable,
		script: "insert t #7|a; delete t #7", counts: &apply.Counts{Inserts: 1, Deletes: 1},
	}, {
		name: "insert, delete and insert", schema: plainTable,
		script: "insert t #7|a; delete t #7; insert t #7|b", want: "t #7|b",
	}, {
		name: "reinserted row gets its defaults", given: "t #1|a|5",
		schema: "CREATE TABLE t (id INTEGER PRIMARY KEY, v VARCHAR(3), n INTEGER DEFAULT 7)",
		script: "delete t #1; insert t #1|-|-", want: "t #1|NULL|7",
	}, {
		name: "truncate between inserts", schema: plainTable, given: "t #1|a",
		script: "insert t #2|b; truncate t; insert t #1|c; commit; insert t #2|d", want: "t #1|c #2|d",
	}, {
		name: "rows cross a filter", schema: checkedTable, given: "t #2|1 #3|1",
		params: "INSERTMISSINGUPDATES\nMAP src.t, TARGET tgt.t, WHERE (n < 5);",
		script: "update t #1|9 #1|1; update t #2|1 #2|9; update t #3|1 #3|2", want: "t #1|1 #2|1 #3|2",
	}}
}

func (s Subject) keyFaults() []example {
	return []example{{
		name: "NULL in a keyless row", schema: keylessTable, given: "t #1|NULL",
		script: "update t #1|NULL #2|NULL; commit; delete t #2|NULL",
	}, {
		name: "keyless twins", schema: keylessTable,
		script: "insert t #1|x; insert t #1|x; insert t #1|x; commit; update t #1|x #1|y; delete t #1|x", want: "t #1|x #1|y",
	}, {
		name: "more deletes than twins", schema: keylessTable, params: discardAll, given: "t #1|x #1|x",
		script: "delete t #1|x; delete t #1|x; delete t #1|x", discards: "t#1403",
	}, {
		name: "keyless rows shifted", schema: keylessTable, given: "t #1|x #2|x",
		script: "update t #1|x #2|x; update t #2|x #3|x; update t #2|x #4|x", want: "t #3|x #4|x",
	}, {
		name: "keys past a float's precision", schema: "CREATE TABLE t (id {bigint} PRIMARY KEY, v VARCHAR(3))",
		script: "insert t #9007199254740992|a; insert t #9007199254740993|b; commit; update t #9007199254740993 -|c",
		want:   "t #9007199254740992|a #9007199254740993|c",
	}, {
		name: "one key in two spellings", schema: plainTable, params: discardAll,
		script: "insert t #1|a; update t 0#1 0#1|b; insert t #1.0|c", want: "t #1|b", discards: "t#1",
	}, {
		name: "one table by two keys", given: "t #1|a#",
		schema: "CREATE TABLE t (id INTEGER PRIMARY KEY, u VARCHAR(9) NOT NULL UNIQUE); CREATE TABLE s (id INTEGER, u VARCHAR(9))",
		params: discardAll + "MAP src.t, TARGET tgt.t;\nMAP src.s, TARGET tgt.t, KEYCOLS (u);",
		script: "update t #1 #1|b#; update s #1|b# #2|b#; update t #2 #2|c#; delete s #2|b#; insert t #1|b#",
		want:   "t #1|b# #2|c#", discards: "t#1403",
	}, {
		name: "KEYCOLS that are not unique", schema: keylessTable, params: discardAll + "MAP src.t, TARGET tgt.t, KEYCOLS (a);",
		script: "insert t #1|x; update t #1|- #2|-; insert t #1|y; update t #2|- #2|z; delete t #1|-; delete t #1|-",
		want:   "t #2|z", discards: "t#1403",
	}, {
		name: "key that is no number", schema: plainTable, params: "REPERROR (DEFAULT, IGNORE)", given: "t #1|a",
		script: "update t #1 #1|b; update t x# x#|c; update t #1 #1|d", want: "t #1|d", counts: &apply.Counts{Updates: 2, Ignores: 1},
	}, {
		name: "identity column", skip: unless(s.Identity != "", "identity columns"),
		schema: "CREATE TABLE t (id INTEGER " + s.Identity + " PRIMARY KEY, v VARCHAR(3))",
		script: "insert t #41|a; commit; update t #41 #41|b", want: "t #41|b",
	}}
}

func (s Subject) constraintFaults() []example {
	return []example{{
		name: "collisions leave children alone", given: "p #1|a; c #1|#1", params: "HANDLECOLLISIONS",
		skip:   unless(!s.RefusesCascades, "way to suppress cascades"),
		schema: parentTable + "CREATE TABLE c (id INTEGER PRIMARY KEY, pid INTEGER REFERENCES p (id) ON DELETE CASCADE)",
		script: "update p #1 #1|b; commit; insert p #1|c", want: "p #1|c; c #1|#1",
	}, {
		name: "parents and children come and go", schema: family,
		script: strings.Repeat("insert p #1|a; commit; insert c #1|#1; commit; delete c #1; commit; delete p #1; commit;", 5),
	}, {
		name: "children change parents", schema: family, given: "p #1|a; c #1|#1",
		script: "insert p #2|b; update c #1 #1|#2; delete p #1", want: "p #2|b; c #1|#2",
	}, {
		name:   "rows refer to their own table",
		schema: "CREATE TABLE t (id INTEGER PRIMARY KEY, up INTEGER REFERENCES t (id))", given: "t #8|NULL #9|#8",
		script: "insert t #2|NULL; insert t #1|#2; update t #9 #9|#1; delete t #8", want: "t #1|#2 #2|NULL #9|#1",
	}, {
		name: "truncate of parent and child", schema: family, given: "p #1|a; c #1|#1",
		script: "truncate p; truncate c",
	}, {
		name: "deferrable unique key", skip: unless(s.DeferrableUniques, "deferrable unique keys"),
		schema: "CREATE TABLE t (id INTEGER PRIMARY KEY, pos INTEGER UNIQUE DEFERRABLE)", given: "t #1|#1 #2|#2",
		script: "update t #1 #1|#2; update t #2 #2|#1", want: "t #1|#2 #2|#1",
	}, {
		name: "deferrable primary key", skip: unless(s.DeferrableUniques, "deferrable unique keys"),
		schema: "CREATE TABLE t (id INTEGER PRIMARY KEY DEFERRABLE, v VARCHAR(3))", given: "t #1|a #2|b",
		script: "update t #1|a #2|a; update t #2|b #3|b", want: "t #2|a #3|b",
	}, {
		name: "key update onto a parent", schema: family, params: "HANDLECOLLISIONS", given: "p #1|a #2|x; c #1|#2",
		script: "update p #1 #2|-", want: "p #2|a; c #1|#2",
	}, {
		name: "children of a discarded parent", params: discardAll,
		schema: "CREATE TABLE p (id INTEGER PRIMARY KEY, n INTEGER CHECK (n > 0));" +
			"CREATE TABLE c (id INTEGER PRIMARY KEY, n INTEGER, pid INTEGER REFERENCES p (id))",
		script: "insert p #1|0; insert p #2|1; insert c #1|0|#1; insert c #2|0|#2; update c #1 #1|1|-; commit; update c #1 #1|2|-",
		want:   "p #2|1; c #2|0|#2", discards: "p#2290 c#2291 c#1403 c#1403",
	}, {
		name: "orphan", schema: family,
		script: "insert p #1|a; commit; insert c #1|#1; insert c #2|#2", want: "p #1|a",
		abend: errpolicy.ParentMissing, applied: 1,
	}, {
		name: "orphan discarded", schema: family, params: discardAll,
		script: "insert p #1|a; insert c #1|#1; insert c #2|#2", want: "p #1|a; c #1|#1", discards: "c#2291",
	}, {
		name: "parent with children discarded", schema: family, params: discardAll, given: "p #1|a #2|b; c #1|#1",
		script: "delete p #1; delete p #2", want: "p #1|a; c #1|#1", discards: "p#2292",
	}}
}

func (s Subject) valueFaults() []example {
	noise := make([]byte, 20_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it cannot fail
	doc := hex.EncodeToString(noise)
	const documents = "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER, doc {text})"
	return []example{{
		name: "unchanged large value", schema: documents,
		script: "insert t #1|1|" + doc + "; commit; update t #1 #1|2|-; update t #1 #2|3|-", want: "t #2|3|" + doc,
	}, {
		name: "large values overwritten", schema: documents, params: "HANDLECOLLISIONS", given: "t #1|0|a #2|0|a #3|0|a",
		script: "insert t #1|1|" + doc[:3999] + "; insert t #2|1|" + doc[:4001] + "; insert t #3|1|" + doc,
		want:   "t #1|1|" + doc[:3999] + " #2|1|" + doc[:4001] + " #3|1|" + doc,
	}, {
		name: "bytes", schema: "CREATE TABLE t (id INTEGER PRIMARY KEY, b {bytes})", given: `t #4|\x01`,
		script: `insert t #1|\x00ff5c; insert t #2|\x; insert t #3|NULL; update t #4 #4|\x5c00`,
		want:   `t #1|\x00ff5c #3|NULL #4|\x5c00 #2|` + either(s.EmptyIsNull, "NULL", `\x`),
	}, {
		name: "text that looks like syntax", schema: uniqueTable, given: "t #3|#",
		script: `insert t #1|\N'#; update t #3 #3|{"\,#}`, want: `t #1|\N'# #3|{"\,#}`,
	}, {
		name: "NUL byte", schema: plainTable, params: discardAll,
		script:   "insert t #1|a; insert t #2|a\x00b; insert t #3|c",
		want:     "t #1|a #3|c" + either(s.HoldsNUL, " #2|a\x00b", ""),
		discards: either(s.HoldsNUL, "", "t#29275"),
	}, {
		name: "generated column", skip: unless(s.Generated != "", "generated columns"),
		schema: "CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, b INTEGER " + s.Generated + ")",
		script: "insert t #1|2|4; commit; update t #1 #1|3|6", want: "t #1|3|6",
	}, {
		name: "column that the target lacks", params: "MAP src.s, TARGET tgt.t;",
		schema: plainTable + "; CREATE TABLE s (id INTEGER PRIMARY KEY, v VARCHAR(3), c INTEGER)",
		script: "insert s #1|a|-; commit; insert s #2|b|5", want: "t #1|a", abend: errpolicy.ColumnMissing, applied: 1,
	}}
}

// hiddenErrors are errors that folding or reordering would lose.
func (s Subject) hiddenErrors() []example {
	lengths := unless(!s.IgnoresLengths, "limits on length")
	return []example{{
		name: "one bad row abends", schema: checkedTable,
		script: "insert t #1|1; insert t 5|-1; insert t #2|1", abend: errpolicy.CheckViolated,
	}, {
		name: "value too long", skip: lengths, schema: plainTable, params: discardAll,
		script: "insert t #1|abc; insert t #2|abcd; insert t #3|äöü", want: "t #1|abc #3|äöü", discards: "t#12899",
	}, {
		name: "overwritten version too long", skip: lengths, schema: plainTable, params: discardAll, given: "t #1|a",
		script: "update t #1 #1|abcd; update t #1 #1|b", want: "t #1|b", discards: "t#12899",
	}, {
		name: "overwritten version breaks a check", schema: checkedTable, params: discardAll, given: "t #1|1",
		script: "update t #1 #1|-1; update t #1 #1|NULL; update t #1 #1|2", want: "t #1|2", discards: "t#2290 t#1407",
	}, {
		name: "deleted row breaks a check", schema: checkedTable, params: discardAll,
		script: "insert t #1|-1; delete t #1; insert t #2|NULL; delete t #2", discards: "t#2290 t#1400 t#1403 t#1403",
	}, {
		name: "deleted row was a duplicate", schema: plainTable, params: discardAll, given: "t #1|a",
		script: "insert t #1|b; delete t #1", discards: "t#1",
	}, {
		name: "reinserted row was missing", schema: plainTable, params: discardAll,
		script: "delete t #1; insert t #1|b", want: "t #1|b", discards: "t#1403",
	}, {
		name: "unique value taken before it is freed", schema: uniqueTable, params: discardAll, given: "t #1|x#",
		script: "insert t #2|x#; delete t #1", discards: "t#1",
	}, {
		name: "unique value held for a moment", schema: uniqueTable, params: discardAll, given: "t #1|x# #2|y#",
		script: "update t #2 #2|x#; update t #2 #2|z#", want: "t #1|x# #2|z#", discards: "t#1",
	}, {
		name: "truncated row was a duplicate", schema: plainTable, params: discardAll, given: "t #1|a",
		script: "insert t #1|b; truncate t", discards: "t#1",
	}, {
		name: "update that changes nothing", schema: plainTable, params: discardAll, given: "t #1|a",
		script: "update t #1 #1|-; update t #2 #2|-", want: "t #1|a", discards: "t#1403",
	}}
}
