// Command demo applies a small trail to an SQLite file with the cairn binary,
// meets a collision and a discard, replays the discard, and prints each step.
// It works in the folder .demo, which it makes anew.
package main

import (
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/tabwriter"

	_ "modernc.org/sqlite"
)

//go:embed files
var files embed.FS

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: demo PATH-OF-CAIRN")
		os.Exit(2)
	}
	if err := run(os.Stdout, os.Args[1], ".demo"); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

// demo is a run in progress. After a step has failed, the others do nothing.
type demo struct {
	out          io.Writer
	binary, home string
	db           *sql.DB
	err          error
}

func run(out io.Writer, binary, home string) error {
	binary, errBinary := filepath.Abs(binary)
	if err := errors.Join(errBinary, os.RemoveAll(home), os.MkdirAll(filepath.Join(home, "dirprm"), 0o750)); err != nil {
		return err
	}
	db, err := sql.Open("sqlite", filepath.Join(home, "shop.db"))
	if err != nil {
		return err
	}
	defer db.Close()
	d := &demo{out: out, binary: binary, home: home, db: db}

	d.say("The target is an SQLite file that has drifted: customer 1 is already there, and customer 3 is missing.")
	d.sql(d.file("target.sql"))
	d.say("The parameter file says what to do about both.")
	fmt.Fprint(out, d.copy("rep1.prm", "dirprm"))

	d.say("Four transactions go into a trail, and a Replicat applies them.")
	d.copy("changes.jsonl", ".")
	d.cairn("trail", "import", "changes.jsonl", "--to", "dirdat/aa")
	d.cairn("run", "rep1", "--once")
	d.say("The insert of customer 1 was a collision, and replaced the stale row. Order 103 has no customer, and was discarded.")
	d.cairn("stats", "rep1", "--total", "--totals-only")
	d.cairn("discards", "list", "rep1")

	d.say("Once the cause is mended, the discard can be replayed.")
	d.sql("INSERT INTO customers VALUES (3, 'Hilltop Tea Room');\n")
	d.cairn("discards", "replay", "rep1", "--dry-run")
	d.cairn("discards", "replay", "rep1")
	d.cairn("discards", "list", "rep1")

	d.say("Every change has now reached the target, once.")
	d.orders()
	d.say("The files are in " + home + ". Try: bin/cairn --home " + home + " info rep1")
	return d.err
}

func (d *demo) say(text string) {
	if d.err == nil {
		fmt.Fprintf(d.out, "\n# %s\n", text)
	}
}

func (d *demo) file(name string) string {
	text, err := files.ReadFile("files/" + name)
	d.err = errors.Join(d.err, err)
	return string(text)
}

// copy puts one of the files into a folder of the home, and returns its text.
func (d *demo) copy(name, folder string) string {
	text := d.file(name)
	if d.err == nil {
		d.err = os.WriteFile(filepath.Join(d.home, folder, name), []byte(text), 0o600)
	}
	return text
}

func (d *demo) sql(statements string) {
	if d.err == nil {
		fmt.Fprint(d.out, statements)
		_, d.err = d.db.Exec(statements)
	}
}

// cairn runs a command, and shows its log only if it fails.
func (d *demo) cairn(args ...string) {
	if d.err != nil {
		return
	}
	fmt.Fprintln(d.out, "$ cairn", strings.Join(args, " "))
	var log strings.Builder
	cmd := exec.Command(d.binary, append([]string{"--home", "."}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = d.home, d.out, &log
	if err := cmd.Run(); err != nil {
		d.err = fmt.Errorf("cairn %s: %w\n%s", args[0], err, &log)
	}
}

func (d *demo) orders() {
	if d.err != nil {
		return
	}
	rows, err := d.db.Query("SELECT o.id, c.name, o.item, o.state FROM orders o JOIN customers c ON c.id = o.customer ORDER BY 1")
	if d.err = err; err != nil {
		return
	}
	defer rows.Close()
	table := tabwriter.NewWriter(d.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ORDER\tCUSTOMER\tITEM\tSTATE")
	for rows.Next() && d.err == nil {
		var id, customer, item, state string
		d.err = rows.Scan(&id, &customer, &item, &state)
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", id, customer, item, state)
	}
	d.err = errors.Join(d.err, rows.Err(), table.Flush())
}
