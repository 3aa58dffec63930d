package migrate

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/cairn-cdc/cairn/internal/capture/postgres"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// SequenceMove is what became of one of the source's sequences.
type SequenceMove struct {
	Source string `json:"source"`
	// Target is empty if the target has no counterpart, or is not PostgreSQL.
	Target string `json:"target"`
	// Value is the source's last_value.
	Value int64 `json:"value"`
	// Advanced is false if the target's was that far already.
	Advanced bool `json:"advanced"`
}

// advanceSequences moves the target's sequences up to those of the source that belong with the MAPs.
func advanceSequences(ctx context.Context, source *pgx.ConnConfig, target catalog, rep *param.Replicat) ([]SequenceMove, error) {
	sources, err := postgres.Sequences(ctx, source)
	if err != nil {
		return nil, err
	}
	var names []trail.Name
	var counterparts [][]trail.Name
	for _, s := range sources {
		if found, mapped := counterpartsOf(s, rep, target); mapped {
			names, counterparts = append(names, s.Name), append(counterparts, found)
		}
	}
	readings, err := postgres.ReadSequences(ctx, source, names)
	if err != nil {
		return nil, err
	}
	moves, unmatched := []SequenceMove{}, []SequenceMove{}
	var goals []postgres.Reading
	for i, r := range readings {
		move := SequenceMove{Source: r.Sequence.String(), Value: r.Value}
		if len(counterparts[i]) == 0 {
			unmatched = append(unmatched, move)
		}
		for _, r.Sequence = range counterparts[i] {
			move.Target = r.Sequence.String()
			moves, goals = append(moves, move), append(goals, r)
		}
	}
	if len(goals) > 0 {
		moved, err := postgres.AdvanceSequences(ctx, target.login, goals)
		if err != nil {
			return nil, err
		}
		for i := range moves {
			moves[i].Advanced = moved[i]
		}
	}
	return append(moves, unmatched...), nil
}

// counterpartsOf returns the target's sequences that stand for one of the
// source's: those that feed the columns to which its columns are mapped, else
// its namesakes. mapped is false if the MAPs have nothing to do with it.
func counterpartsOf(s postgres.Sequence, r *param.Replicat, target catalog) (found []trail.Name, mapped bool) {
	var namesakes []trail.Name
	for _, m := range r.Maps {
		fed := slices.DeleteFunc(slices.Clone(s.Feeds), func(c postgres.ColumnName) bool {
			return !m.Source.Selects(c.Table, r.Excludes)
		})
		inSchema := m.Source.Schema.Name == "" || m.Source.Schema.Match(s.Name.Schema)
		if len(fed) == 0 && (len(s.Feeds) > 0 || !inSchema) {
			continue
		}
		mapped = true
		namesake := param.Pattern{Schema: param.Ident{Name: s.Name.Schema}, Table: param.Ident{Name: s.Name.Table}}
		if inSchema {
			namesake.Schema = m.Target.For(s.Name).Schema
		}
		for _, c := range fed {
			tables := target.named(m.Target.For(c.Table))
			for _, t := range target.sequences {
				if feeds(t, m, c, tables) {
					found = append(found, t.Name)
				}
			}
		}
		namesakes = append(namesakes, slices.DeleteFunc(target.named(namesake), target.isTable)...)
	}
	if len(found) == 0 {
		found = namesakes
	}
	return unique(found), mapped
}

// feeds says whether a target's sequence feeds the column to which a MAP takes a source's column, in one of tables.
func feeds(t postgres.Sequence, m *param.Map, source postgres.ColumnName, tables []trail.Name) bool {
	return slices.ContainsFunc(t.Feeds, func(fed postgres.ColumnName) bool {
		return slices.Contains(tables, fed.Table) && takes(m.ColMap, fed.Column, source.Column)
	})
}

func unique(names []trail.Name) (out []trail.Name) {
	for _, n := range names {
		if !slices.Contains(out, n) {
			out = append(out, n)
		}
	}
	return out
}

// takes says whether a target's column gets a source's column as it is.
func takes(colMap *param.ColMap, target, source string) bool {
	if colMap != nil {
		for _, a := range colMap.Columns {
			if a.Name.Is(target) {
				from, plain := a.Value.(*param.Column)
				return plain && from.Qualifier.Name == "" && from.Is(source)
			}
		}
	}
	return (colMap == nil || colMap.UseDefaults) && strings.EqualFold(target, source)
}
