package main

import (
	"fmt"
	"strings"
	"time"
)

// mostMissing leaves a tenth of the rows of each table that pgbench updates.
var mostMissing = []string{
	"DELETE FROM pgbench_accounts WHERE aid % 10 <> 0", "DELETE FROM pgbench_tellers WHERE tid % 10 <> 0",
	"DELETE FROM pgbench_branches WHERE bid % 10 <> 0", "VACUUM ANALYZE",
}

var remaining = []string{
	"SELECT * FROM pgbench_accounts WHERE aid % 10 = 0", "SELECT * FROM pgbench_tellers WHERE tid % 10 = 0", "TABLE pgbench_history",
}

// rareBreach fails the update of one account in 250, which is one change in 1,000.
var rareBreach = []string{"ALTER TABLE pgbench_accounts ADD CHECK (aid % 250 <> 0) NOT VALID"}

const unbreached = "SELECT * FROM pgbench_accounts WHERE aid % 250 <> 0"

// busyMaps give every table a FILTER and a COLMAP of up to seven function calls, which leave the values as they are.
var busyMaps = busyMap("accounts", "aid", "abalance") + busyMap("tellers", "tid", "tbalance") +
	busyMap("branches", "bid", "bbalance") + busyMap("history", "aid", "delta") + "MAP public.done, TARGET public.done;"

func busyMap(table, key, amount string) string {
	bid := "bid = @NUMSTR(@STRCAT(bid, '')), "
	if key == "bid" {
		bid = ""
	}
	return fmt.Sprintf(`MAP public.pgbench_%[1]s, TARGET public.pgbench_%[1]s, FILTER (%[2]s > 0),
		COLMAP (USEDEFAULTS, %[2]s = @COMPUTE(%[2]s * 1), %[4]sfiller = @STRUP(filler),
			%[3]s = @IF(@COMPUTE(%[3]s + 1) > 0, @COMPUTE(%[3]s + 0), %[3]s));
		`, table, key, amount, bid)
}

func manyMaps() string {
	var maps strings.Builder
	for i := range 999 {
		fmt.Fprintf(&maps, "MAP public.other%d, TARGET public.other%[1]d;\n", i)
	}
	return maps.String() + "MAP public.*, TARGET public.*;"
}

var adversities = []replicat{
	{name: "90% of updates miss, HANDLECOLLISIONS", params: "HANDLECOLLISIONS", spoil: mostMissing, compared: remaining},
	{name: "90% of updates miss, IGNORE", params: "REPERROR (1403, IGNORE)", spoil: mostMissing, compared: remaining},
	{name: "90% of updates miss, INSERTMISSINGUPDATES", params: "INSERTMISSINGUPDATES", spoil: mostMissing, compared: []string{
		"SELECT * FROM pgbench_accounts WHERE abalance <> 0", "TABLE pgbench_tellers", "TABLE pgbench_history",
	}},
	{name: "1 in 1,000 breaks a CHECK, DISCARD", params: "REPERROR (DEFAULT, DISCARD)", spoil: rareBreach, compared: []string{
		unbreached, "TABLE pgbench_tellers", "TABLE pgbench_history",
	}},
	{name: "1 in 1,000 breaks a CHECK, TRANSDISCARD", params: "REPERROR 2290 TRANSDISCARD", spoil: rareBreach, compared: []string{
		unbreached, "SELECT * FROM pgbench_history WHERE aid % 250 <> 0 OR current_database() = '" + targetDB + "'",
	}},
	{name: "5 ms round trip", delay: 5 * time.Millisecond},
	{name: "COLMAP and FILTER on every table", maps: busyMaps},
	{name: "1,000 MAPs", maps: manyMaps()},
}

// fiveExpressions computes every column of the small inserts, where no folding hides the cost.
var fiveExpressions = replicat{name: "a FILTER and five expressions", maps: `
	MAP public.events, TARGET public.events, FILTER (account > 0),
		COLMAP (id = @COMPUTE(id * 1), account = @NUMSTR(@STRCAT(account, '')), at = @IF(account > 0, at, @COLSTAT(NULL)),
			kind = @STRTRIM(kind), amount = @COMPUTE(amount + 0));
	MAP public.done, TARGET public.done;`}

// adverse prints cairn's speed under errors, distance and mapping.
func (l *lab) adverse() error {
	printHeader("Workload", "Case", "Rate", "Of clean speed")
	if err := l.againstClean(tpcb, adversities...); err != nil {
		return err
	}
	return l.againstClean(smallInserts, fiveExpressions)
}

// againstClean prints the speed of some cases on a workload, as a share of cairn's speed on its defaults.
func (l *lab) againstClean(w workload, cases ...replicat) error {
	peers := []peer{replicat{name: "clean"}.peer()}
	for _, r := range cases {
		if l.only.MatchString(r.name) {
			peers = append(peers, r.peer())
		}
	}
	if len(peers) == 1 {
		return nil
	}
	b, err := l.prepare(w, 0)
	if err != nil {
		return err
	}
	medians, err := b.race(peers)
	if err != nil {
		return err
	}
	for i, took := range medians {
		printRow(w.name, peers[i].name, rate(b.changes, took), fmt.Sprintf("%.0f%%", 100*medians[0].Seconds()/took.Seconds()))
	}
	return nil
}
