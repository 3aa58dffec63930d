package mapping

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// Findings is what a check has to say.
type Findings struct {
	// Problems would fail records, or stop the group from starting.
	Problems param.Problems
	// Warnings are about what works, but perhaps not as was meant.
	Warnings param.Problems
	// Routes are the MAPs as resolved against a database.
	Routes []*apply.Route
}

func note(list *param.Problems, at param.Pos, suggestion, format string, args ...any) {
	*list = append(*list, param.Problem{Pos: at, Message: fmt.Sprintf(format, args...), Suggestion: suggestion})
}

// Checker finds faults in a Replicat's MAPs and rules. The settings may be those of a faulty file.
type Checker struct {
	mapper   *Mapper
	findings Findings
	// bound has each MAP's resolutions, once Resolve has run.
	bound map[*param.Map][]*binder
	// AnyNumber says that the target may raise errors that cairn has no name for.
	AnyNumber bool
}

// NewChecker checks all that needs no database.
func NewChecker(settings *param.Replicat) *Checker {
	c := &Checker{AnyNumber: true}
	c.mapper, c.findings.Problems = newMapper(settings, Options{})
	for _, s := range settings.Maps {
		// A pattern matches its own spelling, so it can stand for the tables that it takes.
		source := &trail.Table{Name: spelling(s.Source)}
		for _, other := range c.mapper.matching(source) {
			if other != s && sameName(targetName(other, source.Name), targetName(s, source.Name)) {
				c.repeated(s, other)
			}
		}
	}
	return c
}

func spelling(p param.Pattern) trail.Name {
	return trail.Name{Catalog: p.Catalog.Name, Schema: p.Schema.Name, Table: p.Table.Name}
}

func sameName(a, b trail.Name) bool {
	return param.Ident{Name: a.Schema}.Is(b.Schema) && param.Ident{Name: a.Table}.Is(b.Table)
}

// repeated warns of two MAPs that lead from one table to the same target.
func (c *Checker) repeated(a, b *param.Map) {
	maps := c.mapper.settings.Maps
	if slices.Index(maps, a) > slices.Index(maps, b) {
		a, b = b, a
	}
	if !b.AllowDupTargetMap {
		note(&c.findings.Warnings, b.Pos, "set ALLOWDUPTARGETMAP to apply both, or use MAPEXCLUDE to narrow a wildcard",
			"duplicate MAP: it repeats a source and target pair of the MAP at %s, so that pair is applied once, by that MAP",
			a.Pos.Origin())
	}
}

// Resolve checks each MAP against the target. Sources are the definitions that
// are known; a MAP that takes none of them is checked by its names alone.
func (c *Checker) Resolve(ctx context.Context, target apply.Dictionary, sources []*trail.Table) error {
	c.bound = map[*param.Map][]*binder{}
	tables, err := target.Tables(ctx)
	if err != nil {
		return fmt.Errorf("list the target's tables: %w", err)
	}
	settings := c.mapper.settings
	sources = slices.Clone(sources)
	for _, s := range settings.Maps {
		sources = c.addGuesses(sources, s, tables)
	}
	for _, s := range settings.Procedures {
		known := func(t *trail.Table) bool { return t.Procedure && s.Source.Match(t.Name) }
		if !s.Source.Wild() && !slices.ContainsFunc(sources, known) {
			sources = append(sources, &trail.Table{Name: spelling(s.Source), Procedure: true})
		}
	}
	for _, source := range sources {
		bound, err := c.mapper.bind(ctx, source, target)
		if apply.ClassOf(err) == errpolicy.ClassSetup {
			note(&c.findings.Problems, c.mapper.matching(source)[0].Pos, "", "%v", err)
		} else if err != nil {
			return err
		}
		for _, b := range bound {
			c.inspect(b)
		}
	}
	return nil
}

// addGuesses adds a source without columns for each table that a MAP would write to, and that no known source leads to.
func (c *Checker) addGuesses(sources []*trail.Table, s *param.Map, targets []trail.Name) []*trail.Table {
	names := []trail.Name{spelling(s.Source)}
	if s.Source.Wild() && s.Target.Wild() {
		names = nil
		for _, target := range targets {
			if name, ok := sourceFor(s, target); ok {
				names = append(names, name)
			}
		}
	}
	reached := map[string]bool{}
	target := func(source trail.Name) string { return strings.ToLower(targetName(s, source).String()) }
	for _, t := range sources {
		if !t.Procedure && s.Source.Match(t.Name) {
			reached[target(t.Name)] = true
		}
	}
	if len(names)+len(reached) == 0 {
		note(c.missingTables(spelling(s.Source)), s.Target.Pos, "create the tables, or mend the name",
			"no table of the target fits %s", s.Target)
	}
	for _, name := range names {
		if !reached[target(name)] {
			sources = append(sources, &trail.Table{Name: name})
		}
	}
	return sources
}

// sourceFor returns the name of a source table that a wildcard MAP would send to a target table.
func sourceFor(s *param.Map, target trail.Name) (trail.Name, bool) {
	name := spelling(s.Source)
	name.Schema = cmp.Or(starOf(s.Target.Schema, target.Schema), name.Schema)
	name.Table = cmp.Or(starOf(s.Target.Table, target.Table), name.Table)
	leads := s.Target.For(name)
	return name, s.Source.Match(name) && !apply.IsOwnTable(target) &&
		leads.Table.Is(target.Table) && (leads.Schema.Name == "" || leads.Schema.Is(target.Schema))
}

// starOf returns what the * in a target's pattern stands for in a name, or "".
func starOf(pattern param.Ident, name string) string {
	before := strings.IndexByte(pattern.Name, '*')
	if before < 0 || len(name) < len(pattern.Name) {
		return ""
	}
	return name[before : len(name)-(len(pattern.Name)-before-1)]
}

// missingTables returns the list for a missing table, which is no problem if DDL will create it.
func (c *Checker) missingTables(source trail.Name) *param.Problems {
	if c.mapper.settings.DDL.Follows(param.DDLCreate, source) {
		return &c.findings.Warnings
	}
	return &c.findings.Problems
}

// Findings ends the check. Each finding is given once, in the order of the file.
func (c *Checker) Findings() Findings {
	c.checkRules()
	c.findings.Problems, c.findings.Warnings = Tidy(c.findings.Problems), Tidy(c.findings.Warnings)
	return c.findings
}

// Tidy sorts problems by place, and drops repeats.
func Tidy(problems param.Problems) param.Problems {
	slices.SortFunc(problems, func(a, b param.Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column),
			cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(problems)
}
