package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cairn-cdc/cairn/internal/pgtest"
)

const discardFile = discardDisk + "/rep1.dsc"

// model has, for each table of the target, the source's rows that it must hold.
var model = [][2]string{
	{"accounts", "true"}, {"history", "true"}, {"twins", "true"}, {"slots", "true"},
	{"orders", "quantity > 0"}, {"ghost", "false"},
}

// The discards that the source's rows call for, and those that the target has, as "table id=N".
const (
	dueDiscards = `SELECT 'public.orders id=' || id FROM orders WHERE quantity <= 0
		UNION ALL SELECT 'public.ghost id=' || generate_series(1, id - 1) FROM ghost`
	keptDiscards = `SELECT source_table || ' ' || row_key FROM cairn_discards`
)

func digest(table, condition string) string {
	return fmt.Sprintf("SELECT '%s', count(*), sum(hashtextextended(t::text, 0)) FROM %[1]s t WHERE %s;", table, condition)
}

// check holds the traffic, lets cairn catch up by itself, and compares the target with the model.
func (w *world) check() error {
	w.traffic.Lock()
	defer w.traffic.Unlock()
	if w.traffic.refused != nil {
		return fmt.Errorf("the source refused the traffic: %w", w.traffic.refused)
	}
	var onSource, onTarget string
	for _, m := range model {
		onSource, onTarget = onSource+digest(m[0], m[1]), onTarget+digest(m[0], "true")
	}
	if err := w.catchUp(w.bothActive); err != nil {
		return err
	}
	want, errSource := w.query(w.source.url(), onSource+dueDiscards)
	got, errTarget := w.query(w.target.url(), onTarget+keptDiscards)
	if err := errors.Join(errSource, errTarget); err != nil {
		return err
	}
	if err := same("the target", want, got); err != nil {
		return err
	}
	return w.checkDiscardFile(want[len(model):])
}

// catchUp waits until the target has all that the source has now. It asks trouble for a reason to give up.
// Meanwhile the balances must add up to zero, as they do after every commit of the source.
func (w *world) catchUp(trouble func() error) error {
	mark, err := w.query(w.source.url(), "UPDATE marker SET n = n + 1 RETURNING n")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(w.ctx, 2*patience)
	defer cancel()
	conn, err := pgconn.Connect(ctx, w.target.url())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	asked := time.Now()
	return w.await("the target to catch up", func() (bool, error) {
		rows, err := pgtest.QueryOn(ctx, conn, "SELECT n >= "+mark[0]+", (SELECT sum(balance) FROM accounts) FROM marker")
		switch {
		case err != nil:
			return false, err
		case slices.Equal(rows, []string{"t|0"}):
			return true, nil
		case !slices.Equal(rows, []string{"f|0"}):
			return false, fmt.Errorf("the target shows a state that the source never had: %v", rows)
		case time.Since(asked) < 400*time.Millisecond:
			return false, nil
		}
		asked = time.Now()
		return false, trouble()
	})
}

// checkDiscardFile waits for the file to be complete, as it is written just after the commit.
func (w *world) checkDiscardFile(want []string) error {
	var got []string
	err := w.await("the discard file", func() (bool, error) {
		text, err := os.ReadFile(w.path(discardFile))
		got = discardsIn(string(text))
		return len(got) >= len(want) && !slices.Contains(got[max(len(got)-1, 0):], tornEntry), err
	})
	return errors.Join(same("the discard file", want, got), err)
}

const tornEntry = "a torn entry"

var (
	entryTable = regexp.MustCompile(`\nProblem replicating (\S+)`)
	entryKey   = regexp.MustCompile(`\nid = (\d+)\n`)
)

func discardsIn(text string) (discards []string) {
	for _, entry := range strings.Split(text, "\nCurrent time: ")[1:] {
		table, key := entryTable.FindStringSubmatch(entry), entryKey.FindStringSubmatch(entry)
		if table == nil || key == nil || !strings.HasSuffix(entry, "\n*\n") {
			discards = append(discards, tornEntry)
		} else {
			discards = append(discards, table[1]+" id="+key[1])
		}
	}
	return discards
}

// same compares lines in any order, and counts repeats.
func same(what string, want, got []string) error {
	surplus := map[string]int{}
	for _, line := range got {
		surplus[line]++
	}
	for _, line := range want {
		surplus[line]--
	}
	var differences []string
	for line, n := range surplus {
		if n != 0 {
			differences = append(differences, fmt.Sprintf("%s (%+d)", line, n))
		}
	}
	if len(differences) == 0 {
		return nil
	}
	slices.Sort(differences)
	return fmt.Errorf("%s differs from the model in %d lines: %.600s", what, len(differences), strings.Join(differences, ", "))
}
