package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cairn-cdc/cairn/internal/pgtest"
	"github.com/cairn-cdc/cairn/trail"
)

const (
	latencyTransactions = 10_000
	latencyInterval     = time.Millisecond
)

// latency times each transaction from when it is due to be written to the trail until a poll finds its row.
func (l *lab) latency() (string, error) {
	db, err := l.newPostgres()
	if err != nil {
		return "", err
	}
	if err := l.exec(db.url, "CREATE TABLE t (id int PRIMARY KEY)", "CHECKPOINT"); err != nil {
		return "", err
	}
	source, err := l.newHome()
	if err != nil {
		return "", err
	}
	w, err := trail.OpenWriter(source.trail(), trail.WriterOptions{})
	if err != nil {
		return "", err
	}
	defer w.Close()
	h, err := replicat{}.home(l, db.url, source.trail())
	if err != nil {
		return "", err
	}
	applying, err := h.start("run", "rep")
	if err != nil {
		return "", err
	}
	delays, err := l.timeWrites(w, db.url)
	if err = errors.Join(err, applying.stop()); err != nil {
		return "", err
	}
	slices.Sort(delays)
	ms := func(share float64) float64 { return delays[int(share*float64(len(delays)))].Seconds() * 1000 }
	return fmt.Sprintf("median %.1f ms, p99 %.1f ms", ms(0.5), ms(0.99)), nil
}

var latencyTable = &trail.Table{
	Name: trail.Name{Schema: "public", Table: "t"}, Columns: []trail.Column{{Name: "id", Kind: trail.KindInt, Key: true}},
}

func writeInsert(w *trail.Writer, id int) error {
	return errors.Join(
		w.Begin(trail.Txn{CSN: trail.CSNOf(uint64(id + 1)), Time: time.Now()}),
		w.Append(&trail.Record{Op: trail.OpInsert, Table: latencyTable, After: trail.Row{trail.Text(strconv.Itoa(id))}}),
		w.Commit())
}

func (l *lab) timeWrites(w *trail.Writer, url string) ([]time.Duration, error) {
	// The first row shows that cairn has started.
	if err := errors.Join(writeInsert(w, 0), w.Sync()); err != nil {
		return nil, err
	}
	if _, err := l.await(url, "TABLE t"); err != nil {
		return nil, err
	}
	conn, err := pgconn.Connect(l.ctx, url)
	if err != nil {
		return nil, err
	}
	defer conn.Close(l.ctx)
	began, written := time.Now(), make(chan error, 1)
	due := func(id int) time.Time { return began.Add(time.Duration(id) * latencyInterval) }
	go func() {
		var err error
		for id := 1; id <= latencyTransactions && err == nil; err = errors.Join(err, w.Sync()) {
			// Like an Extract, write all that has come in since the last sync.
			for time.Sleep(time.Until(due(id))); id <= latencyTransactions && !due(id).After(time.Now()) && err == nil; id++ {
				err = writeInsert(w, id)
			}
		}
		written <- err
	}()
	var delays []time.Duration
	for len(delays) < latencyTransactions && time.Since(began) < time.Minute {
		rows, err := pgtest.QueryOn(l.ctx, conn, "SELECT max(id) FROM t")
		if err != nil {
			return nil, errors.Join(err, <-written)
		}
		for last, _ := strconv.Atoi(rows[0]); len(delays) < last; {
			delays = append(delays, time.Since(due(len(delays)+1)))
		}
		time.Sleep(latencyInterval / 2)
	}
	if len(delays) < latencyTransactions {
		return nil, errors.Join(fmt.Errorf("only %d transactions arrived", len(delays)), <-written)
	}
	return delays, <-written
}
