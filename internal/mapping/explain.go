package mapping

import (
	"slices"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// Verdict is what one MAP would do about an error.
type Verdict struct {
	Source, Target trail.Name
	// Origin is the MAP's file and line.
	Origin string
	Code   errpolicy.Code
	// First names what gets the error ahead of REPERROR, and says what it does.
	First []string
	Rule  errpolicy.Rule
	// Line is the place of the rule that decides, which Says spells. It is zero if none does.
	Line param.Pos
	Says string
	// Why explains a Rule that is not simply the user's own for this error.
	Why string
	// Exceptions is the exceptions table, if the rule leads there.
	Exceptions trail.Name
}

// Explain returns a verdict for each MAP that takes a table, or if none does,
// for each that leads to it. It needs no database.
func (m *Mapper) Explain(typed param.Pattern, code errpolicy.Code) []Verdict {
	table := spelling(typed)
	var verdicts []Verdict
	for _, source := range m.sourcesMeant(table) {
		first := len(verdicts)
		for _, s := range m.matching(source) {
			v := m.verdict(s, source, code)
			repeats := slices.ContainsFunc(verdicts[first:], func(earlier Verdict) bool { return sameName(earlier.Target, v.Target) })
			if (!repeats || s.AllowDupTargetMap) && (fits(source.Name, table) || fits(v.Target, table)) {
				verdicts = append(verdicts, v)
			}
		}
	}
	return verdicts
}

// fits reports whether a name is the one that was typed, which may lack its schema.
func fits(name, typed trail.Name) bool {
	if typed.Schema == "" || name.Schema == "" {
		typed.Schema = name.Schema
	}
	return sameName(name, typed)
}

// sourcesMeant returns the source tables or procedures that a typed name can stand for.
func (m *Mapper) sourcesMeant(typed trail.Name) []*trail.Table {
	var sources, behind []*trail.Table
	add := func(list *[]*trail.Table, s *param.Map, name trail.Name) {
		t := &trail.Table{Name: name, Procedure: slices.Contains(m.settings.Procedures, s)}
		same := func(other *trail.Table) bool { return other.Procedure == t.Procedure && sameName(other.Name, name) }
		if slices.Contains(m.matching(t), s) && !slices.ContainsFunc(*list, same) {
			*list = append(*list, t)
		}
	}
	for _, s := range slices.Concat(m.settings.Maps, m.settings.Procedures) {
		source, target := typed, typed
		if typed.Schema == "" {
			source.Schema, target.Schema = s.Source.Schema.Name, s.Target.Schema.Name
		}
		add(&sources, s, source)
		if name, ok := sourceFor(s, target); ok {
			add(&behind, s, name)
		}
	}
	if sources == nil {
		return behind
	}
	return sources
}

func (m *Mapper) verdict(s *param.Map, source *trail.Table, code errpolicy.Code) Verdict {
	v := Verdict{Source: source.Name, Target: targetName(s, source.Name), Origin: s.Pos.Origin(), Code: code}
	if slices.ContainsFunc(s.Filters, func(f param.Filter) bool { return f.Raise != 0 && f.Raise == code.Number }) {
		v.Code.Class = errpolicy.ClassRecord
	}
	if !source.Procedure {
		v.First = ahead(s, code.Number)
	}
	errorCase := errpolicy.Case{
		Code: v.Code, Call: source.Procedure, HasExceptions: s.Exceptions != nil, ResolvesConflicts: hasConflicts(s),
	}
	v.Rule = policyOf(s).Decide(errorCase)
	errorCase.HasExceptions = true
	wanted := policyOf(s).Decide(errorCase)
	for _, rule := range []errpolicy.Rule{wanted, v.Rule} {
		if slices.Contains(s.Policy, rule) {
			v.Line, v.Says = placeOf(rule), spell(rule)
		}
	}
	switch {
	case isException(v.Rule) && s.Exceptions != nil:
		v.Exceptions = targetName(s.Exceptions, source.Name)
		if v.Rule.Origin == "" {
			v.Why = "a MAP that resolves conflicts sends its other errors to its exceptions map"
		}
	case isException(wanted) && wanted.Origin != "":
		v.Why = "the rule at " + wanted.Origin + " says " + wanted.Action.String() + ", and the MAP has no exceptions map"
	case v.Rule.Origin == "":
		v.Why = defaults[v.Code.Class]
	case v.Says == "":
		v.Why = "a record that a filter cannot judge is discarded, unless a rule names this error"
	}
	return v
}

// defaults says what happens to each class of error when no rule names it.
var defaults = map[errpolicy.Class]string{
	errpolicy.ClassRecord:      "no REPERROR rule covers it",
	errpolicy.ClassOther:       "no rule names it, and DEFAULT covers only errors known to be a record's own fault",
	errpolicy.ClassDeadlock:    "no rule names it, so the transaction is retried until it works; DEFAULT never covers it",
	errpolicy.ClassBusy:        "no rule names it, so the group waits and retries; DEFAULT never covers it",
	errpolicy.ClassStorage:     "no rule names it, so the group waits for space and retries; DEFAULT never covers it",
	errpolicy.ClassConnection:  "a lost connection always suspends the group and reconnects, whatever the rules say",
	errpolicy.ClassCredentials: "a rejected login stops the group; DEFAULT never covers it",
	errpolicy.ClassSetup:       "no rule names it, so the group stops until the setting is mended; DEFAULT never covers it",
}

// ahead lists the settings that may settle an error before any rule sees it.
func ahead(s *param.Map, n errpolicy.Number) []string {
	var first []string
	add := func(on bool, text string) {
		if on {
			first = append(first, text)
		}
	}
	resolves := func(conflicts ...param.Conflict) {
		for _, r := range s.Resolves {
			add(slices.Contains(conflicts, r.Conflict), "RESOLVECONFLICT at "+r.Pos.Origin()+" settles the conflict that it names")
		}
	}
	handle := "HANDLECOLLISIONS"
	if s.Until != "" {
		handle += ", up to CSN " + string(s.Until) + ","
	}
	switch n {
	case errpolicy.DuplicateKey:
		resolves(param.InsertRowExists)
		add(s.HandleCollisions, handle+" overwrites a row that has the same key; only a clash on another unique index goes on")
		add(s.OverrideDups && !s.HandleCollisions, "OVERRIDEDUPS overwrites the row when an insert finds its key taken")
	case errpolicy.RowMissing:
		resolves(param.UpdateRowExists, param.UpdateRowMissing, param.DeleteRowExists, param.DeleteRowMissing)
		add(s.InsertMissingUpdates, "INSERTMISSINGUPDATES inserts the row of an update that has every column")
		add(s.HandleCollisions, handle+" passes over a missing row, or inserts it for a key update; "+
			"only a key update that lacks some column goes on")
	}
	return first
}
