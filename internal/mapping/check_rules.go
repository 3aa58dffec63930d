package mapping

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/param"
)

// checkRules warns of each REPERROR rule that no MAP can reach, and of exceptions that lead nowhere.
func (c *Checker) checkRules() {
	settings := c.mapper.settings
	// idle has, for each rule, the reason why it cannot fire; or "", once it can for some MAP.
	idle := map[errpolicy.Rule]string{}
	for _, s := range slices.Concat(settings.Maps, settings.Procedures) {
		for i, rule := range s.Policy {
			if why, seen := idle[rule]; !seen || why != "" {
				idle[rule] = c.whyIdle(s, i)
			}
		}
		c.checkExceptions(s)
	}
	for _, rule := range settings.Policy {
		if _, seen := idle[rule]; !seen {
			idle[rule] = "it bears on the MAPs below it, and there are none"
		}
	}
	for rule, why := range idle {
		if why != "" {
			note(&c.findings.Warnings, placeOf(rule), "", "%s can never fire: %s", spell(rule), why)
		}
	}
}

func placeOf(rule errpolicy.Rule) param.Pos {
	colon := strings.LastIndexByte(rule.Origin, ':')
	line, _ := strconv.Atoi(rule.Origin[colon+1:]) // with no line, the file alone is named
	return param.Pos{File: rule.Origin[:max(colon, 0)], Line: line, Column: 1}
}

func isException(r errpolicy.Rule) bool {
	return r.Action == errpolicy.Exception || r.Action == errpolicy.TransException
}

func (c *Checker) checkExceptions(s *param.Map) {
	has := func(test func(errpolicy.Rule) bool) bool { return slices.ContainsFunc(s.Policy, test) }
	switch {
	case slices.Contains(c.mapper.settings.Procedures, s):
	case s.Exceptions != nil && !has(isException) && !hasConflicts(s):
		note(&c.findings.Warnings, s.Exceptions.Pos, "add REPERROR (DEFAULT, EXCEPTION) above the MAP",
			"this exceptions map can never fire: no rule for its MAP says EXCEPTION or TRANSEXCEPTION")
	case s.Exceptions == nil && has(isException) && !has(func(r errpolicy.Rule) bool { return r.Scope == errpolicy.Default2 }):
		note(&c.findings.Warnings, s.Pos, "add MAPEXCEPTION, or a DEFAULT2 rule",
			"a rule asks for exceptions, and this MAP has no exceptions map, so those errors abend")
	}
}

func hasConflicts(s *param.Map) bool {
	return s.OnUpdate.Mode != param.CompareNone || s.OnDelete.Mode != param.CompareNone || len(s.Resolves) > 0
}

// whyIdle says why a MAP's rule number i cannot fire for it, or "" if it can.
func (c *Checker) whyIdle(s *param.Map, i int) string {
	rule := s.Policy[i]
	for _, later := range s.Policy[i+1:] {
		if later.Scope == rule.Scope && later.Number == rule.Number && later.SQLState == rule.SQLState {
			return "the rule at " + later.Origin + " overrides it"
		}
	}
	call := slices.Contains(c.mapper.settings.Procedures, s)
	switch rule.Scope {
	case errpolicy.Procedure:
		if !call {
			return "no MAP PROCEDURE is below it"
		}
	case errpolicy.Default2:
		if s.Exceptions != nil || !slices.ContainsFunc(s.Policy, isException) {
			return "it is for EXCEPTION on a MAP with no exceptions map, and there is no such case"
		}
	case errpolicy.ByNumber, errpolicy.BySQLState:
		if !call {
			return c.whyImpossible(s, rule)
		}
	}
	return ""
}

// whyImpossible says why the errors that a rule names cannot reach it, or "" if one can.
func (c *Checker) whyImpossible(s *param.Map, rule errpolicy.Rule) string {
	raises := func(f param.Filter) bool { return rule.Scope == errpolicy.ByNumber && f.Raise == rule.Number }
	if slices.ContainsFunc(s.Filters, raises) {
		return ""
	}
	why := ""
	for _, known := range errpolicy.Known {
		if rule.Names(known.Number.Code()) {
			if why = c.whyNever(s, known); why == "" {
				return ""
			}
		}
	}
	if why == "" && rule.Scope == errpolicy.ByNumber && !c.AnyNumber {
		return "this target has no error with that number, and no FILTER raises it"
	}
	return why
}

// needs has what a table must have for an error to be possible.
var needs = map[errpolicy.Number]struct {
	what string
	has  func(*apply.Table) bool
}{
	errpolicy.DuplicateKey:  {"a unique key", func(t *apply.Table) bool { return len(t.Uniques) > 0 }},
	errpolicy.ParentMissing: {"a foreign key", func(t *apply.Table) bool { return len(t.References) > 0 }},
	errpolicy.ChildrenExist: {"a foreign key that points at it", func(t *apply.Table) bool { return len(t.Referrers) > 0 }},
	errpolicy.CheckViolated: {"a CHECK constraint", func(t *apply.Table) bool { return len(t.Checks) > 0 }},
	errpolicy.NoPartition:   {"partitions", func(t *apply.Table) bool { return t.Partitioned || len(t.Ancestors) > 0 }},
}

func (c *Checker) whyNever(s *param.Map, e errpolicy.Entry) string {
	// every reports whether something holds for all the MAP's tables, and nothing else runs when they are written.
	every := func(holds func(*apply.Table) bool) bool {
		return len(c.bound[s]) > 0 && len(s.SQL) == 0 && !slices.ContainsFunc(c.bound[s], func(b *binder) bool {
			return b.target == nil || b.target.Reactive || !holds(b.target)
		})
	}
	need, conditional := needs[e.Number]
	switch {
	case e.Class == errpolicy.ClassConnection:
		return "a lost connection always suspends the group and reconnects"
	case e.Number == errpolicy.RowMissing && !findsRows(s) && len(s.SQL) == 0:
		return "the MAPs below it neither update nor delete"
	case conditional && every(func(t *apply.Table) bool { return !need.has(t) }):
		return "no table that it covers has " + need.what
	case e.Number == errpolicy.DuplicateKey && s.HandleCollisions && s.Until == "" &&
		every(func(t *apply.Table) bool { return len(t.Uniques) == 1 && t.Uniques[0].Identifies(t) }):
		return "HANDLECOLLISIONS settles every duplicate first"
	}
	return ""
}

// spell writes a rule as a parameter file would.
func spell(r errpolicy.Rule) string {
	subjects := map[errpolicy.Scope]string{
		errpolicy.Default: "DEFAULT", errpolicy.Default2: "DEFAULT2", errpolicy.Procedure: "PROCEDURE",
		errpolicy.BySQLState: "SQLSTATE '" + r.SQLState + "'",
	}
	text := "REPERROR (" + cmp.Or(subjects[r.Scope], strconv.Itoa(int(r.Number))) + ", " + r.Action.String()
	if (r.Action == errpolicy.RetryOp || r.Action == errpolicy.TransAbort) && r.MaxRetries != errpolicy.Forever {
		text += " MAXRETRIES " + strconv.Itoa(r.MaxRetries)
	}
	return text + ")"
}
