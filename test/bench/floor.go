package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// floor times the database alone: the whole backlog's net rows, staged in the
// target beforehand, written by one statement for each table and operation.
// Staging takes long, so it runs in the first round only.
func (b *backlog) floor(round int) (time.Duration, error) {
	if round > 0 {
		return b.floorTime, nil
	}
	if err := b.freshTarget("CREATE SCHEMA stage"); err != nil {
		return 0, err
	}
	writes := []string{"BEGIN", "SET session_replication_role = replica", "SET enable_seqscan = off",
		"SET enable_hashjoin = off", "SET enable_mergejoin = off", "SET jit = off"}
	for _, table := range b.tables {
		statements, err := b.stage(table)
		if err != nil {
			return 0, fmt.Errorf("stage %s: %w", table, err)
		}
		writes = append(writes, statements...)
	}
	if err := b.exec(b.targetURL(), "CHECKPOINT"); err != nil {
		return 0, err
	}
	began := time.Now()
	if err := b.exec(b.targetURL(), append(writes, "COMMIT")...); err != nil {
		return 0, err
	}
	b.floorTime = time.Since(began)
	return b.floorTime, b.check()
}

// stage puts the difference between a source table and the target's in the target, and returns the statements that apply it.
func (b *backlog) stage(table string) ([]string, error) {
	list := func(test string) (string, error) {
		return b.value(b.targetURL(), fmt.Sprintf(`SELECT coalesce(string_agg(attname, ', ' ORDER BY attnum), '') FROM pg_attribute
			WHERE attrelid = '%[1]s'::regclass AND attnum > 0 AND %[2]s EXISTS (
				SELECT FROM pg_index WHERE indrelid = attrelid AND indisprimary AND attnum = ANY (indkey))`, table, test))
	}
	key, errKey := list("")
	rest, errRest := list("NOT")
	fill := strings.NewReplacer("{t}", table, "{key}", key, "{rest}", rest,
		"{s.key}", "s."+strings.ReplaceAll(key, ", ", ", s."), "{t.key}", "t."+strings.ReplaceAll(key, ", ", ", t."),
		"{s.rest}", "s."+strings.ReplaceAll(rest, ", ", ", s.")).Replace
	err := errors.Join(errKey, errRest, b.exec(b.targetURL(), fill("CREATE UNLOGGED TABLE stage.{t} (LIKE {t})")))
	if err == nil {
		err = b.copyTable(table)
	}
	if err != nil || key == "" || rest == "" {
		return []string{fill("INSERT INTO {t} TABLE stage.{t}")}, err
	}
	const same = "({s.key}) = ({t.key})"
	err = b.exec(b.targetURL(), "SET work_mem = '512MB'", fill(`
		CREATE UNLOGGED TABLE stage.{t}_new AS SELECT * FROM stage.{t} s
			WHERE NOT EXISTS (SELECT FROM {t} t WHERE `+same+`) ORDER BY {key};
		CREATE UNLOGGED TABLE stage.{t}_gone AS SELECT * FROM {t} t
			WHERE NOT EXISTS (SELECT FROM stage.{t} s WHERE `+same+`) ORDER BY {key};
		CREATE UNLOGGED TABLE stage.{t}_changed AS SELECT s.* FROM stage.{t} s JOIN {t} t ON `+same+` WHERE s.* <> t.* ORDER BY {s.key};
		DROP TABLE stage.{t}; ANALYZE stage.{t}_gone, stage.{t}_changed`))
	return []string{
		fill("DELETE FROM {t} t USING stage.{t}_gone s WHERE " + same),
		fill("UPDATE {t} t SET ({rest}) = ROW({s.rest}) FROM stage.{t}_changed s WHERE " + same),
		fill("INSERT INTO {t} TABLE stage.{t}_new"),
	}, err
}

// copyTable copies a source table into the target's schema "stage".
func (b *backlog) copyTable(table string) error {
	from, err := pgconn.Connect(b.ctx, b.sourceURL())
	if err != nil {
		return err
	}
	defer from.Close(b.ctx)
	to, err := pgconn.Connect(b.ctx, b.targetURL())
	if err != nil {
		return err
	}
	defer to.Close(b.ctx)
	r, w := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		buffered := bufio.NewWriterSize(w, 1<<16)
		_, err := from.CopyTo(b.ctx, buffered, "COPY "+table+" TO STDOUT (FORMAT binary)")
		w.CloseWithError(errors.Join(err, buffered.Flush()))
	}()
	_, err = to.CopyFrom(b.ctx, r, "COPY stage."+table+" FROM STDIN (FORMAT binary)")
	r.Close()
	<-done
	return err
}
