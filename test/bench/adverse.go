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

// busyMaps give every table a FILTER and five expressions, which leave the values as they are.
const busyMaps = `
MAP public.pgbench_accounts, TARGET public.pgbench_accounts, FILTER (aid > 0), COLMAP (aid = aid,
	bid = @COMPUTE(bid * 1), abalance = @IF(@COMPUTE(abalance + 1) > 0, @COMPUTE(abalance + 0), abalance), filler = @STRRTRIM(filler));
MAP public.pgbench_tellers, TARGET public.pgbench_tellers, FILTER (tid > 0), COLMAP (tid = tid,
	bid = @COMPUTE(bid * 1), tbalance = @IF(@COMPUTE(tbalance + 1) > 0, @COMPUTE(tbalance + 0), tbalance), filler = @STRRTRIM(filler));
MAP public.pgbench_branches, TARGET public.pgbench_branches, FILTER (bid > 0), COLMAP (bid = @COMPUTE(bid * 1),
	bbalance = @IF(@COMPUTE(bbalance + 1) > 0, @COMPUTE(bbalance + 0), bbalance), filler = @STRRTRIM(filler));
MAP public.pgbench_history, TARGET public.pgbench_history, FILTER (aid > 0), COLMAP (USEDEFAULTS, tid = @COMPUTE(tid + 0),
	bid = @COMPUTE(bid * 1), aid = @NUMSTR(@STRCAT(aid, '')), delta = @IF(delta > 0, delta, @COMPUTE(delta - 0)), filler = @STRUP(filler));
MAP public.done, TARGET public.done;`

func manyMaps() string {
	var maps strings.Builder
	for i := range 999 {
		fmt.Fprintf(&maps, "MAP public.other%d, TARGET public.other%[1]d;\n", i)
	}
	return maps.String() + "MAP public.*, TARGET public.*;"
}

var adversities = []replicat{
	{name: "90% of updates miss, HANDLECOLLISIONS", params: "HANDLECOLLISIONS", spoil: mostMissing, compared: remaining},
	{name: "90% of updates miss, REPERROR (1403, IGNORE)", params: "REPERROR (1403, IGNORE)", spoil: mostMissing, compared: remaining},
	{name: "90% of updates miss, INSERTMISSINGUPDATES", params: "INSERTMISSINGUPDATES", spoil: mostMissing, compared: []string{
		"SELECT * FROM pgbench_accounts WHERE abalance <> 0", "TABLE pgbench_tellers", "TABLE pgbench_history",
	}},
	{name: "1 in 1,000 breaks a CHECK, DISCARD", params: "REPERROR (DEFAULT, DISCARD)", spoil: rareBreach, compared: []string{
		unbreached, "TABLE pgbench_tellers", "TABLE pgbench_history",
	}},
	{name: "1 in 1,000 breaks a CHECK, TRANSDISCARD", params: "REPERROR (DEFAULT, TRANSDISCARD)", spoil: rareBreach, compared: []string{
		unbreached, "SELECT * FROM pgbench_history WHERE aid % 250 <> 0 OR current_database() = '" + targetDB + "'",
	}},
	{name: "5 ms round trip", delay: 5 * time.Millisecond},
	{name: "COLMAP and FILTER on every table", maps: busyMaps},
	{name: "1,000 MAPs", maps: manyMaps()},
}

// adverse prints cairn's speed on pgbench's traffic under errors, distance and mapping, against its clean speed.
func (l *lab) adverse() error {
	b, err := l.prepare(tpcb, 0)
	if err != nil {
		return err
	}
	peers := []peer{replicat{name: "clean"}.peer()}
	for _, r := range adversities {
		if l.only.MatchString(r.name) {
			peers = append(peers, r.peer())
		}
	}
	medians, err := b.race(peers)
	if err != nil {
		return err
	}
	printHeader("Case", "Rate", "Of clean speed")
	for i, took := range medians {
		printRow(peers[i].name, rate(b.changes, took), fmt.Sprintf("%.0f%%", 100*medians[0].Seconds()/took.Seconds()))
	}
	return nil
}
