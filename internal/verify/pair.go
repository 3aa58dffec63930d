package verify

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/mapping"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// pair is a target table with all the routes that fill it.
type pair struct {
	name trail.Name
	// target is nil if the table is missing.
	target  *apply.Table
	mirrors []mapping.Mirror
	// compared are the columns that every route fills from the row. key is among them, or is empty for a bag.
	compared, key []int
}

// is reports whether two pairs have one target, which may have been missing for one of them.
func (p *pair) is(other *pair) bool {
	return strings.EqualFold(p.name.Table, other.name.Table) && p.mirrors[0].Statement == other.mirrors[0].Statement
}

// pairs resolves the MAPs against both databases as they are now.
func (v *verifier) pairs(ctx context.Context) (pairs []*pair, omitted []Omitted, err error) {
	sources, err := v.source.Tables(ctx)
	if err != nil {
		return nil, nil, err
	}
	used, byName := map[*param.Map]bool{}, map[trail.Name]*pair{}
	for _, source := range sources {
		mirrors, err := v.mapper.Mirrors(ctx, source, v.conn)
		if err != nil {
			return nil, nil, err
		}
		for _, m := range mirrors {
			used[m.Statement] = true
			if !v.captures(source.Name) {
				omitted = append(omitted, omit(m, "the Extract does not capture the table"))
				continue
			}
			p := byName[m.TargetName]
			if p == nil {
				p = &pair{name: m.TargetName, target: m.Target}
				byName[p.name], pairs = p, append(pairs, p)
			}
			p.mirrors = append(p.mirrors, m)
		}
	}
	pairs = slices.DeleteFunc(pairs, func(p *pair) bool {
		if !v.selects(p) {
			return true
		}
		opaque := p.chooseColumns()
		omitted = append(omitted, opaque...)
		return opaque != nil
	})
	settings := v.settings.File.Replicat
	for _, s := range slices.Concat(settings.Maps, settings.Procedures) {
		if !used[s] && len(v.Tables) == 0 {
			omitted = append(omitted, Omitted{
				Map: s.Pos.Origin(), Source: s.Source.String(), Target: s.Target.String(), Reason: "it takes no table of the source",
			})
		}
	}
	return pairs, omitted, nil
}

// captures reports whether a table reaches the trail, as far as this home can tell.
func (v *verifier) captures(table trail.Name) bool {
	x := v.extract.Params
	return x == nil || x.Captures(table)
}

func (v *verifier) selects(p *pair) bool {
	return len(v.Tables) == 0 || slices.ContainsFunc(v.Tables, func(pattern param.Pattern) bool {
		return pattern.Match(p.name) ||
			slices.ContainsFunc(p.mirrors, func(m mapping.Mirror) bool { return pattern.Match(m.Source.Name) })
	})
}

func omit(m mapping.Mirror, reason string) Omitted {
	return Omitted{Map: m.Origin, Source: m.Source.Name.String(), Target: m.TargetName.String(), Reason: reason}
}

// chooseColumns settles what is compared, or returns why the routes cannot be.
func (p *pair) chooseColumns() (omitted []Omitted) {
	p.compared, p.key = slices.Sorted(maps.Keys(p.mirrors[0].Columns)), p.mirrors[0].Key
	for _, m := range p.mirrors {
		p.compared = slices.DeleteFunc(p.compared, func(c int) bool { _, filled := m.Columns[c]; return !filled })
		if !slices.Equal(m.Key, p.key) {
			p.key = nil
		}
	}
	if slices.ContainsFunc(p.key, func(c int) bool { return !slices.Contains(p.compared, c) }) {
		p.key = nil
	}
	opaque := slices.IndexFunc(p.mirrors, func(m mapping.Mirror) bool { return m.Opaque != "" })
	for _, m := range p.mirrors {
		switch {
		case m.Opaque != "":
			omitted = append(omitted, omit(m, m.Opaque))
		case opaque >= 0:
			omitted = append(omitted, omit(m, "it shares its target with the MAP at "+p.mirrors[opaque].Origin))
		case len(p.compared) == 0 && p.heading().Problem == "":
			omitted = append(omitted, omit(m, "the MAPs to its target fill no column in common"))
		}
	}
	return omitted
}

// heading returns what is known of a pair before any row is read.
func (p *pair) heading() Table {
	t := Table{Target: p.name.String(), Key: []string{}, Differences: []Difference{}}
	leftOut := map[int]bool{}
	for _, m := range p.mirrors {
		t.Sources = append(t.Sources, m.Source.Name.String())
		if m.Lacks != "" {
			t.Problem = m.Lacks
		}
		for _, c := range slices.Concat(m.Volatile, slices.Collect(maps.Keys(m.Columns))) {
			leftOut[c] = !slices.Contains(p.compared, c)
		}
	}
	for _, c := range p.key {
		t.Key = append(t.Key, p.target.Columns[c].Name)
	}
	for _, c := range slices.Sorted(maps.Keys(leftOut)) {
		if leftOut[c] {
			t.LeftOut = append(t.LeftOut, p.target.Columns[c].Name)
		}
	}
	return t
}
