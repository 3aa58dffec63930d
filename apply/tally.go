package apply

import (
	"slices"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// outcome is something that became of an op.
type outcome uint8

const (
	inserted outcome = iota
	updated
	deleted
	truncated
	called
	discarded
	ignored
	excepted
	filtered
	insertCollided
	updateCollided
	deleteCollided
	// decided is a rule's action on an error.
	decided
	// resolved plus a Conflict is that conflict, settled.
	resolved
)

// event is one entry of a tally.
type event struct {
	route   *route
	outcome outcome
	action  errpolicy.Action
	number  int32
}

// tally lists what became of some ops. Being a list, it can be cut back when they are undone.
type tally struct {
	events   []event
	discards []Discard
}

// tallyMark is a tally's length.
type tallyMark struct{ events, discards int }

func (t *tally) count(r *route, o outcome) { t.events = append(t.events, event{route: r, outcome: o}) }

func (t *tally) countRule(r *route, err *Error, action errpolicy.Action) {
	t.events = append(t.events, event{route: r, outcome: decided, action: action, number: int32(err.Code.Number)})
}

func (t *tally) mark() tallyMark { return tallyMark{len(t.events), len(t.discards)} }

func (t *tally) cutBack(m tallyMark) {
	t.events, t.discards = t.events[:m.events], t.discards[:m.discards]
}

// totals sums events for a Commit.
type totals struct {
	byRoute map[*route]*TableCounts
	order   []*TableCounts
	errors  []ErrorCount
}

func (s *totals) add(events []event) {
	for _, e := range events {
		if e.outcome == decided {
			s.addError(e.route.TargetName, errpolicy.Number(e.number), e.action)
		} else {
			*s.of(e.route).counter(e.outcome)++
		}
	}
}

func (s *totals) of(r *route) *TableCounts {
	counts := s.byRoute[r]
	if counts == nil {
		if s.byRoute == nil {
			s.byRoute = map[*route]*TableCounts{}
		}
		counts = &TableCounts{Source: r.Source.Name, Target: r.TargetName}
		s.byRoute[r], s.order = counts, append(s.order, counts)
	}
	return counts
}

func (s *totals) addError(target trail.Name, number errpolicy.Number, action errpolicy.Action) {
	i := slices.IndexFunc(s.errors, func(e ErrorCount) bool {
		return e.Number == number && e.Action == action && e.Target == target
	})
	if i < 0 {
		i, s.errors = len(s.errors), append(s.errors, ErrorCount{Target: target, Number: number, Action: action})
	}
	s.errors[i].Count++
}

func (s *totals) tables() []TableCounts {
	tables := make([]TableCounts, len(s.order))
	for i, counts := range s.order {
		tables[i] = *counts
	}
	return tables
}

func (c *Counts) counter(o outcome) *int64 {
	switch o {
	case inserted:
		return &c.Inserts
	case updated:
		return &c.Updates
	case deleted:
		return &c.Deletes
	case truncated:
		return &c.Truncates
	case called:
		return &c.Calls
	case discarded:
		return &c.Discards
	case ignored:
		return &c.Ignores
	case excepted:
		return &c.Exceptions
	case filtered:
		return &c.Filtered
	case insertCollided:
		return &c.InsertCollisions
	case updateCollided:
		return &c.UpdateCollisions
	case deleteCollided:
		return &c.DeleteCollisions
	default:
		return &c.Conflicts[o-resolved]
	}
}
