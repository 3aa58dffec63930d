package pgtest

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestDatabasesAreSeparate(t *testing.T) {
	a, b := NewDatabase(t), NewDatabase(t)
	a.Exec("CREATE TABLE t (id int, v text); INSERT INTO t VALUES (1, NULL), (2, '')")
	a.Exec("SELECT pg_create_logical_replication_slot(current_database(), 'pgoutput')")
	if got := a.Rows("TABLE t"); !slices.Equal(got, []string{"1|NULL", "2|"}) {
		t.Errorf("rows = %q", got)
	}
	if _, err := Query(t.Context(), b.URL, "TABLE t"); err == nil {
		t.Error("the other database has the table too")
	}
}

func TestCrashKeepsCommitsAndSettings(t *testing.T) {
	c := NewCluster(t, Settings{"work_mem": "7MB"})
	db := c.NewDatabase(t)
	db.Exec("CREATE TABLE t AS SELECT 1")
	must(t, c.Crash())
	if _, err := Query(t.Context(), db.URL, "SELECT 1"); err == nil {
		t.Fatal("a crashed cluster answered")
	}
	must(t, c.Start())
	must(t, c.Restart())
	if got := db.Rows("TABLE t; SHOW work_mem"); !slices.Equal(got, []string{"1", "7MB"}) {
		t.Errorf("rows = %q", got)
	}
	if !strings.Contains(c.Log(), "automatic recovery") {
		t.Errorf("no recovery in the log:\n%s", c.Log())
	}
}

func TestClusterDiesWithItsProcess(t *testing.T) {
	if os.Getenv("PGTEST_CHILD") != "" {
		c := NewCluster(t, nil)
		fmt.Println(c.dir, c.URL("postgres"))
		time.Sleep(time.Minute)
		return
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "PGTEST_CHILD=1")
	out, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	var dir, url string
	_, err = fmt.Fscan(bufio.NewReader(out), &dir, &url)
	must(t, err)
	_, err = Query(t.Context(), url, "SELECT 1")
	must(t, err)
	must(t, child.Process.Kill())
	_ = child.Wait() // it reports the kill

	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(dir); os.IsNotExist(err) {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("%s is still there", dir)
		}
	}
	if _, err := Query(t.Context(), url, "SELECT 1"); err == nil {
		t.Error("the server outlived its process")
	}
}
