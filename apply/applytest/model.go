package applytest

import (
	"slices"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// model is serial apply as the manual describes it, with no thought for speed.
type model struct {
	store
	settings
	outcome
}

// step is what became of one record on one route.
type step struct {
	record   int
	route    *route
	counts   apply.Counts
	filtered bool
	err      errpolicy.Number
	action   errpolicy.Action
}

// try applies one record by each of its routes, and takes back those that fail.
func (m *model) try(rec trail.Record, index int) (steps []step) {
	for _, r := range m.routes {
		if r.source.name != rec.Table.Name.Table {
			continue
		}
		s, mark := step{record: index, route: r}, len(m.undo)
		switch image := either(rec.After != nil, rec.After, rec.Before); {
		case rec.Op == trail.OpTruncate:
			m.truncate(r.target)
			s.counts.Truncates++
		case r.filter && (image[1].State == trail.Null || number(image[1]) >= filterLimit):
			s.filtered, s.err = true, either(r.raise, raised, 0)
			s.counts.Filtered++
		case r.resolve != nil:
			m.resolve(&s, rec)
		default:
			s.err = m.collide(r, rec, &s.counts)
		}
		if s.err != 0 {
			m.rollBack(mark)
			if s.action == errpolicy.Abend {
				s.counts, s.action = apply.Counts{}, m.decide(r, s.err)
			}
		}
		steps = append(steps, s)
	}
	return steps
}

// collide applies a record under the route's collision handling.
func (m *model) collide(r *route, rec trail.Record, counts *apply.Counts) errpolicy.Number {
	t := r.target
	switch rec.Op {
	case trail.OpInsert:
		counts.Inserts++
		if old := m.find(t, rec.After); old != nil && t.keys > 0 && (r.handle || r.overrideDups) {
			counts.InsertCollisions++
			return m.write(t, old, rec.After)
		}
		return m.write(t, nil, rec.After)
	case trail.OpDelete:
		counts.Deletes++
		if old := m.find(t, rec.Before); old != nil {
			return m.write(t, old, nil)
		}
		counts.DeleteCollisions++
		return either(r.handle, 0, errpolicy.RowMissing)
	}
	counts.Updates++
	old, moves := m.find(t, rec.Before), t.keys > 0 && t.key(rec.Before) != t.key(rec.After)
	var occupant trail.Row
	if moves && r.handle {
		occupant = m.find(t, rec.After)
	}
	if old != nil && occupant == nil {
		return m.write(t, old, overlay(old, rec.After))
	}
	counts.UpdateCollisions++
	switch {
	case old != nil:
		if n := m.write(t, old, nil); n != 0 {
			return n
		}
		return m.write(t, occupant, overlay(old, rec.After))
	case occupant != nil:
		return m.write(t, occupant, overlay(occupant, rec.After))
	case complete(rec.After) && (r.insertMissing || r.handle && moves):
		return m.write(t, nil, rec.After)
	}
	return either(r.handle && !moves, 0, errpolicy.RowMissing)
}

// resolve applies a record under COMPARECOLS ALL and the route's resolutions.
func (m *model) resolve(s *step, rec trail.Record) {
	old := m.find(stock, either(rec.Before != nil, rec.Before, rec.After))
	conflict, found := conflictOf(rec, old)
	if !found {
		s.err = m.collide(s.route, rec, &s.counts)
		return
	}
	s.err = either(conflict == apply.InsertRowExists, errpolicy.DuplicateKey, errpolicy.RowMissing)
	method, result := s.route.resolve[conflict], rec.After
	switch method {
	case "":
		return
	case "DISCARD":
		s.action = errpolicy.Discard
		return
	case "IGNORE":
		result = old
	case "USEDELTA":
		result = overlay(result, trail.Row{{}, integer(number(old[1]) + number(rec.After[1]) - number(rec.Before[1]))})
	case "USEMAX (n)", "USEMAXEQ (n)", "USEMIN (n)", "USEMINEQ (n)":
		ours, theirs := number(rec.After[1]), number(old[1])
		wins := map[string]bool{
			"USEMAX (n)": ours > theirs, "USEMAXEQ (n)": ours >= theirs, "USEMIN (n)": ours < theirs, "USEMINEQ (n)": ours <= theirs,
		}
		result = either(wins[method], result, old)
	}
	s.counts = map[trail.Op]apply.Counts{
		trail.OpInsert: {Inserts: 1}, trail.OpUpdate: {Updates: 1}, trail.OpDelete: {Deletes: 1},
	}[rec.Op]
	s.counts.Conflicts[conflict]++
	s.err = m.write(stock, old, result)
}

func conflictOf(rec trail.Record, old trail.Row) (apply.Conflict, bool) {
	switch {
	case rec.Op == trail.OpInsert:
		return apply.InsertRowExists, old != nil
	case old == nil:
		return either(rec.Op == trail.OpUpdate, apply.UpdateRowMissing, apply.DeleteRowMissing), true
	}
	return either(rec.Op == trail.OpUpdate, apply.UpdateRowExists, apply.DeleteRowExists), !slices.Equal(old, rec.Before)
}

// decide returns the action that an error ends in.
func (m *model) decide(r *route, n errpolicy.Number) errpolicy.Action {
	action := either(r.resolve != nil && r.exceptions, errpolicy.Exception, errpolicy.Abend)
	for _, rule := range []struct {
		in rules
		of errpolicy.Number
	}{{m.root, anyError}, {r.rules, anyError}, {m.root, n}, {r.rules, n}} {
		if a, ok := rule.in[rule.of]; ok {
			action = a
		}
	}
	switch {
	case action == errpolicy.Exception && !r.exceptions:
		return m.root[secondDefault]
	case action == errpolicy.RetryOp, action == errpolicy.TransAbort:
		return errpolicy.Abend
	}
	return action
}

// ends reports whether a step's error is the end of its transaction.
func (s step) ends() bool {
	return s.err != 0 && s.action != errpolicy.Discard && s.action != errpolicy.Ignore && s.action != errpolicy.Exception
}

// abends reports whether a transaction with these steps stops the group.
func abends(steps []step) bool {
	i := slices.IndexFunc(steps, step.ends)
	return i >= 0 && (steps[i].action == errpolicy.Abend ||
		steps[i].action == errpolicy.TransException && slices.ContainsFunc(steps, func(s step) bool { return !s.route.exceptions }))
}

// commit ends a transaction whose records have been tried.
func (m *model) commit(steps []step) {
	i := slices.IndexFunc(steps, step.ends)
	if i >= 0 {
		m.rollBack(0)
	}
	if abends(steps) {
		m.abend, m.failed = steps[i].err, place{m.applied + 1, steps[i].record}
		return
	}
	m.applied++
	for _, s := range steps {
		if i >= 0 {
			s.filtered = s.filtered && s.err == 0
			s.counts, s.err, s.action = apply.Counts{}, steps[i].err, steps[i].action
		}
		m.settle(s)
	}
	m.undo = nil
}

func (m *model) settle(s step) {
	table := s.route.target.name
	switch s.action {
	case errpolicy.Ignore:
		s.counts.Ignores++
	case errpolicy.Discard, errpolicy.TransDiscard:
		s.counts.Discards++
		if s.action == errpolicy.Discard || !s.filtered {
			m.discards = append(m.discards, discard{place{m.applied, s.record}, table, s.err})
		}
	case errpolicy.Exception, errpolicy.TransException:
		s.counts.Exceptions++
		m.add(failed, trail.Row{integer(m.applied), trail.Text(table), integer(int(s.err))})
		m.count(failed.name, apply.Counts{Inserts: 1})
	}
	m.count(table, s.counts)
}
