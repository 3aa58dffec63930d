package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/sqlite"
)

// measure is one line of a table of figures that have no peer.
type measure struct {
	name string
	run  func(*lab) (string, error)
}

func (l *lab) printMeasures(measures []measure) error {
	printHeader("Measure", "Result")
	for _, m := range measures {
		if !l.only.MatchString(m.name) {
			continue
		}
		result, err := m.run(l)
		if err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		printRow(m.name, result)
	}
	return nil
}

// repeated returns the median time of some work.
func (l *lab) repeated(work func() (time.Duration, error)) (time.Duration, error) {
	times := make([]time.Duration, l.rounds)
	for i := range times {
		var err error
		if times[i], err = work(); err != nil {
			return 0, err
		}
	}
	return median(times), nil
}

// The imported trail inserts some rows of ten columns, then updates them: either whole, or a random few columns at a time.
const (
	importedRows    = 100_000
	importedChanges = 400_000
)

var importedTable = "CREATE TABLE t (id integer PRIMARY KEY, " + columns(9, "c%d integer") + ")"

// imported is a home with a trail made from JSON, and the sum of all values that it leaves in the table.
type imported struct {
	home
	took time.Duration
	sum  string
}

// importChanges writes and imports a file in which an update has each column with some probability.
func (l *lab) importChanges(probability float64) (imported, error) {
	h, err := l.newHome()
	if err != nil {
		return imported{}, err
	}
	path := filepath.Join(h.path, "changes.jsonl")
	file, err := os.Create(path)
	if err != nil {
		return imported{}, err
	}
	out, random, rows := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 1)), make([][9]int, importedRows)
	for i := range importedChanges {
		op, id := "insert", i
		if i >= importedRows {
			op, id = "update", random.IntN(importedRows)
		}
		fmt.Fprintf(out, `{"op":%q,"table":"public.t","after":{"id":%d`, op, id)
		for c := range rows[id] {
			if i < importedRows || random.Float64() < probability {
				rows[id][c] = random.IntN(1000)
				fmt.Fprintf(out, `,"c%d":%d`, c+1, rows[id][c])
			}
		}
		fmt.Fprintln(out, "}}")
		if i%4 == 3 {
			fmt.Fprintln(out, `{"op":"commit"}`)
		}
	}
	if err := errors.Join(out.Flush(), file.Close()); err != nil {
		return imported{}, err
	}
	sum := 0
	for id, row := range rows {
		for c, v := range row {
			sum += v * (c + 1 + id%7)
		}
	}
	u, err := h.run("trail", "import", path, "--to", h.trail())
	return imported{h, u.wall, strconv.Itoa(sum)}, err
}

// sumSQL is the sum that importChanges expects.
var sumSQL = "SELECT sum(c1 * (1 + id % 7) + c2 * (2 + id % 7) + c3 * (3 + id % 7) + c4 * (4 + id % 7) + c5 * (5 + id % 7) + " +
	"c6 * (6 + id % 7) + c7 * (7 + id % 7) + c8 * (8 + id % 7) + c9 * (9 + id % 7)) FROM t"

// database is a target made for an imported trail.
type database struct {
	url, schema string
	value       func(sql string) (string, error)
}

func (l *lab) newPostgres() (database, error) {
	if err := l.target.DropDatabase(targetDB); err != nil {
		return database{}, err
	}
	url, err := l.target.CreateDatabase(l.ctx, targetDB)
	return database{url, "public", func(sql string) (string, error) { return l.value(url, sql) }}, err
}

func (l *lab) newSQLite() (database, error) {
	file, err := os.CreateTemp(l.dir, "*.db")
	if err != nil {
		return database{}, err
	}
	url := sqlite.Scheme + file.Name()
	return database{url, "main", func(sql string) (string, error) {
		target, err := sqlite.New(apply.TargetOptions{URL: url})
		if err != nil {
			return "", err
		}
		conn, err := target.Connect(l.ctx)
		if err != nil {
			return "", err
		}
		defer conn.Close()
		result, err := conn.Query(l.ctx, apply.Query{Parts: []string{sql}})
		return result.Row.At(0).Text, err
	}}, file.Close()
}

// applyImported returns the rate at which an imported trail is applied to new databases.
func (l *lab) applyImported(probability float64, open func() (database, error)) (string, error) {
	source, err := l.importChanges(probability)
	if err != nil {
		return "", err
	}
	took, err := l.repeated(func() (time.Duration, error) {
		db, err := open()
		if err != nil {
			return 0, err
		}
		if _, err := db.value(importedTable); err != nil {
			return 0, err
		}
		h, err := replicat{maps: "MAP public.t, TARGET " + db.schema + ".t;"}.home(l, db.url, source.trail())
		if err != nil {
			return 0, err
		}
		u, err := h.run("run", "rep", "--once")
		if err != nil {
			return 0, err
		}
		if sum, err := db.value(sumSQL); err != nil || sum != source.sum {
			return 0, errors.Join(err, fmt.Errorf("the target sums to %s, not %s", sum, source.sum))
		}
		return u.wall, nil
	})
	return rate(importedChanges, took), err
}

func (l *lab) trailMeasures() error {
	return l.printMeasures([]measure{
		{"trail import, 10 columns", func(l *lab) (string, error) {
			took, err := l.repeated(func() (time.Duration, error) {
				source, err := l.importChanges(1)
				return source.took, err
			})
			return rate(importedChanges, took), err
		}},
		{"that trail into PostgreSQL", func(l *lab) (string, error) { return l.applyImported(1, l.newPostgres) }},
		{"with 512 different column sets", func(l *lab) (string, error) { return l.applyImported(0.4, l.newPostgres) }},
		{"that trail into SQLite", func(l *lab) (string, error) { return l.applyImported(1, l.newSQLite) }},
		{"trail write to target commit, at 1,000 transactions a second", (*lab).latency},
	})
}
