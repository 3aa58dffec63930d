package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/cairn-cdc/cairn/internal/capture"
	"github.com/cairn-cdc/cairn/trail"
)

// load is a table whose rows are to be copied to the trail.
type load struct {
	*table
	// from is the leaves to copy: all, or the new partitions of a captured table.
	from []*node
	// replace says that the target may have rows of the table, so that a truncate goes first.
	replace bool
}

// loadsFor returns what the trail lacks of a survey's tables, and what the user has asked for.
func (s *session) loadsFor(v *survey) (loads []load) {
	for _, t := range v.sorted() {
		c := s.state.Tables[t.oid]
		switch {
		case s.asked(ReplaceRows, t.oid):
			loads = append(loads, load{t, t.leaves, true})
		case s.asked(KeepRows, t.oid):
		case c == nil:
			loads = append(loads, load{t, t.leaves, slices.Contains(s.state.Former, t.name) || s.state.holder(t.oid) != nil})
		default:
			fresh := slices.DeleteFunc(slices.Clone(t.leaves), func(n *node) bool { _, in := c.Leaves[n.oid]; return in })
			if len(fresh) > 0 {
				loads = append(loads, load{table: t, from: fresh})
			}
		}
	}
	return loads
}

// planLoad decides what to load from an appointment's snapshot, and locks it.
func (s *session) planLoad(ctx context.Context, a *appointment) error {
	loads := s.loadsFor(a.survey)
	all := len(loads)
	// A table that came too late to be published before the snapshot has to wait for the next.
	loads = slices.DeleteFunc(loads, func(l load) bool { return !a.survey.publication.covers(l.table) })
	if a.requests = s.reloads(); len(a.requests) > 0 && len(loads) < all {
		return errOvertaken
	}
	if len(loads) == 0 {
		return nil
	}
	parents, err := a.snapshot.foreignKeys(ctx, a.survey)
	if err != nil {
		return err
	}
	a.loads = parentsFirst(s.withDependents(loads, a.survey, parents), parents)
	return a.snapshot.protect(ctx, a.loads)
}

// foreignKeys returns the tables that each table refers to.
func (db *database) foreignKeys(ctx context.Context, v *survey) (map[uint32][]uint32, error) {
	parents := map[uint32][]uint32{}
	var from, to uint32
	err := db.each(ctx, `SELECT conrelid, confrelid FROM pg_constraint WHERE contype = 'f' ORDER BY 1, 2`, nil,
		[]any{&from, &to}, func() {
			if child, parent := v.nodes[from], v.nodes[to]; child != nil && parent != nil {
				parents[child.root.oid] = append(parents[child.root.oid], parent.root.oid)
			}
		})
	if err != nil {
		return nil, fmt.Errorf("read the foreign keys: %w", err)
	}
	return parents, nil
}

// withDependents adds the captured tables that refer to a replaced one, as a target truncates them only together.
func (s *session) withDependents(loads []load, v *survey, parents map[uint32][]uint32) []load {
	replaced := map[uint32]bool{}
	for _, l := range loads {
		replaced[l.oid] = l.replace
	}
	for grown := true; grown; {
		grown = false
		for _, t := range v.sorted() {
			_, loaded := replaced[t.oid]
			if replaced[t.oid] || !loaded && s.state.Tables[t.oid] == nil ||
				!slices.ContainsFunc(parents[t.oid], func(oid uint32) bool { return replaced[oid] }) {
				continue
			}
			loads = append(slices.DeleteFunc(loads, func(l load) bool { return l.table == t }), load{t, t.leaves, true})
			replaced[t.oid], grown = true, true
		}
	}
	return loads
}

// parentsFirst orders loads by their foreign keys. A cycle is cut where it is met.
func parentsFirst(loads []load, parents map[uint32][]uint32) (ordered []load) {
	waiting := map[uint32]load{}
	for _, l := range loads {
		waiting[l.oid] = l
	}
	var visit func(oid uint32)
	visit = func(oid uint32) {
		if l, ok := waiting[oid]; ok {
			delete(waiting, oid)
			for _, parent := range parents[oid] {
				visit(parent)
			}
			ordered = append(ordered, l)
		}
	}
	for _, l := range loads {
		visit(l.oid)
	}
	return ordered
}

// protect locks the tables to be loaded against TRUNCATE and rewrites, after
// which they would look empty to the snapshot, and checks that none came first.
func (db *database) protect(ctx context.Context, loads []load) error {
	var names []string
	var oids []uint32
	for _, l := range loads {
		for _, n := range l.from {
			names, oids = append(names, n.sql), append(oids, n.oid)
		}
	}
	if len(names) == 0 {
		return nil
	}
	if err := db.do(ctx, "LOCK TABLE ONLY "+strings.Join(names, ", ONLY ")+" IN ACCESS SHARE MODE"); err != nil {
		return busyIfContended(fmt.Errorf("lock the tables to load: %w", err))
	}
	// The casts and functions see the catalog as it is now, and the tables see it as the snapshot does.
	var intact bool
	err := db.get(ctx, `SELECT bool_and(c.relfilenode IS NOT DISTINCT FROM pg_relation_filenode(c.oid)
			AND c.oid IS NOT DISTINCT FROM to_regclass(n.name)::oid
			AND NOT EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
				AND (pg_identify_object_as_address('pg_class'::regclass, c.oid, a.attnum)).object_names[3]
					IS DISTINCT FROM a.attname::text))
		FROM unnest($1::oid[], $2::text[]) n (oid, name) JOIN pg_class c USING (oid)`, []any{oids, names}, &intact)
	if err == nil && !intact {
		return busy("%w", errOvertaken)
	}
	return err
}

func busyIfContended(err error) error {
	if contended(err) {
		return busy("%w", err)
	}
	return err
}

// load writes an appointment's tables: their definitions, then the truncates
// side by side so that a target runs them as one statement, then the rows.
func (s *session) load(ctx context.Context, a *appointment) error {
	defs := make([]*trail.Table, len(a.loads))
	for i, l := range a.loads {
		c := s.state.Tables[l.oid]
		if c != nil && !l.replace {
			// Those of its partitions that turned out to need no load have been taken in by now.
			a.loads[i].from = slices.DeleteFunc(l.from, func(n *node) bool { _, in := c.Leaves[n.oid]; return in })
		}
		var err error
		if defs[i], err = s.announce(ctx, a.survey, l); err != nil {
			return err
		}
	}
	for i, l := range a.loads {
		if l.replace {
			if err := s.out.emit(trail.OpTruncate, defs[i]); err != nil {
				return err
			}
		}
	}
	for i, l := range a.loads {
		if err := s.copyTable(ctx, a.snapshot, l, defs[i], fmt.Sprintf("table %d of %d", i+1, len(a.loads))); err != nil {
			return fmt.Errorf("load %s: %w", l.name, err)
		}
	}
	s.report(capture.Progress{})
	return nil
}

// announce takes a table into the state as a survey shows it, and returns its definition.
func (s *session) announce(ctx context.Context, v *survey, l load) (def *trail.Table, err error) {
	s.out.dirty = true
	c := s.state.Tables[l.oid]
	if c == nil {
		c = s.state.admit(v, l.table)
	}
	c.Name, c.Announced = l.name, c.Announced && !l.replace
	def, err = s.define(ctx, c, l.shape)
	s.state.admit(v, l.table)
	return def, err
}

func (s *session) copyTable(ctx context.Context, snapshot *database, l load, def *trail.Table, ordinal string) error {
	columns := make([]string, len(def.Columns))
	for i, c := range def.Columns {
		columns[i] = quote(c.Name)
	}
	began, tally := time.Now(), s.out.tally(def.Name)
	rec := trail.Record{Op: trail.OpInsert, Table: def}
	var rows int64
	show := func() {
		s.report(capture.Progress{Loading: true, Message: fmt.Sprintf("loading %s (%s): %d rows", def.Name, ordinal, rows)})
	}
	show()
	parser := newCopyParser(len(columns), func(row trail.Row) error {
		const showEvery = 1 << 14
		if rows++; rows%showEvery == 0 {
			show()
		}
		rec.After = row
		return s.out.add(&rec, tally)
	})
	for _, leaf := range l.from {
		sql := fmt.Sprintf("COPY (SELECT %s FROM ONLY %s) TO STDOUT", strings.Join(columns, ", "), leaf.sql)
		if _, err := snapshot.PgConn().CopyTo(ctx, parser, sql); err != nil {
			return err
		}
	}
	s.Log.Info("loaded a table", zap.Stringer("table", def.Name), zap.String("of", ordinal), zap.Int64("rows", rows),
		zap.Duration("took", time.Since(began).Round(time.Millisecond)))
	return nil
}
