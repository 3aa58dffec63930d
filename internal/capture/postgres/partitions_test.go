package postgres

import "testing"

// partitioned has a leaf whose columns are in another order, and a second level.
const partitioned = `
	CREATE TABLE p (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
	CREATE TABLE p1 (gone int, v text, id int NOT NULL); ALTER TABLE p1 DROP gone;
	ALTER TABLE p ATTACH PARTITION p1 FOR VALUES FROM (0) TO (10);
	CREATE TABLE mid PARTITION OF p FOR VALUES FROM (10) TO (30) PARTITION BY RANGE (id);
	CREATE TABLE p2 PARTITION OF mid FOR VALUES FROM (10) TO (20);`

func TestPartitionsArriveAsTheirParent(t *testing.T) {
	r := newRig(t, "INITIALLOAD\nTABLE public.p;", partitioned+"INSERT INTO p VALUES (1, 'a'), (11, 'b')")
	r.expect("insert p 1|a", "insert p 11|b", "commit")
	r.Exec("UPDATE p SET v = 'c'; UPDATE p SET id = 12 WHERE id = 1")
	r.expect("update p 1|c", "update p 11|c", "delete p <1|_>", "insert p 12|c", "commit")
	r.each("TRUNCATE p2", "TRUNCATE p")
	r.expect("truncate p partition p2", "commit", "truncate p", "commit")
}

func TestPartitionsComeAndGo(t *testing.T) {
	r := started(t, allPublic, partitioned)
	r.each("CREATE TABLE p3 PARTITION OF mid FOR VALUES FROM (20) TO (30); INSERT INTO p VALUES (21, 'a')", "UPDATE p SET v = 'b'")
	r.expect("insert p 21|a", "commit", "update p 21|b", "commit")

	r.each(`CREATE TABLE p4 (LIKE p); INSERT INTO p4 VALUES (31, 'old');
		ALTER TABLE p ATTACH PARTITION p4 FOR VALUES FROM (30) TO (40)`, "INSERT INTO p VALUES (32, 'new')")
	r.expect("insert p 31|old", "insert p 32|new", "commit")

	r.each("DROP TABLE p4", "CREATE TABLE p4 PARTITION OF p FOR VALUES FROM (30) TO (40)", "INSERT INTO p VALUES (31, 'again')")
	r.refused("public.p4 has been dropped from public.p")
	r.reload("p", KeepRows)
	r.expect("insert p 31|again", "commit")

	r.setParams("TRANLOGOPTIONS TRUNCATEDROPPEDPARTITIONS\n" + allPublic)
	r.each("DROP TABLE p4", "CREATE TABLE p4 PARTITION OF p FOR VALUES FROM (30) TO (40)", "INSERT INTO p VALUES (31, 'again')")
	r.expect("truncate p partition p4", "commit", "insert p 31|again", "commit")

	r.Exec("ALTER TABLE p DETACH PARTITION p4")
	r.refused("public.p4 has been detached from public.p", "cairn reload ext1 public.p")
	r.reload("p", KeepRows)
	r.expect("truncate p4", "insert p4 31|again", "commit")
	r.Exec("ALTER TABLE p ATTACH PARTITION p4 FOR VALUES FROM (30) TO (40)")
	r.refused("public.p4 has become a partition of public.p")
	r.reload("p4", KeepRows)
	r.expect()
	r.Exec("DELETE FROM p4")
	r.expect("delete p <31|_>", "commit")
}

func TestAPartitionThatWasAwayStopsExtract(t *testing.T) {
	r := started(t, "TABLE public.p;", partitioned)
	r.each("ALTER TABLE p DETACH PARTITION mid", "INSERT INTO mid VALUES (11, 'unseen')",
		"ALTER TABLE p ATTACH PARTITION mid FOR VALUES FROM (10) TO (30)")
	r.refused("detached")
	r.reload("p", ReplaceRows)
	r.expect("truncate p", "insert p 11|unseen", "commit")
}

func TestANewKeylessPartitionKeepsItsUpdates(t *testing.T) {
	r := started(t, allPublic, `CREATE TABLE k (id int, v text) PARTITION BY LIST (id);
		CREATE TABLE k1 PARTITION OF k FOR VALUES IN (1); ALTER TABLE k1 REPLICA IDENTITY FULL`)
	r.Exec("CREATE TABLE k2 PARTITION OF k FOR VALUES IN (2); INSERT INTO k VALUES (2, 'a'); UPDATE k SET v = 'b'")
	r.refused("ALTER TABLE public.k2 REPLICA IDENTITY FULL;")
	r.Exec("ALTER TABLE k2 REPLICA IDENTITY FULL")
	r.expect("insert k 2|b", "commit")
	r.Exec("DELETE FROM k")
	r.expect("delete k <2|b>", "commit")
}

func TestAPartitionGoesWithItsTable(t *testing.T) {
	r := newRig(t, "TABLE public.p1;", partitioned)
	r.refused("TABLE names public.p1", "TABLE public.p;")
	r.setParams(allPublic + "\nTABLEEXCLUDE public.p1;")
	r.refused("TABLEEXCLUDE names public.p1")
	r.setParams(allPublic + "\nTABLEEXCLUDE public.p;")
	r.expect()
}
