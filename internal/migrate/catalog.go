package migrate

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/cairn-cdc/cairn/internal/capture/postgres"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// catalog is what a cut-over knows of a PostgreSQL target. That of any other target is empty.
type catalog struct {
	login     *pgx.ConnConfig
	columns   map[trail.Name][]postgres.Default
	sequences []postgres.Sequence
	// relations has the tables and the sequences, under their names in lower case.
	relations map[string][]trail.Name
}

func readCatalog(ctx context.Context, login *pgx.ConnConfig) (c catalog, err error) {
	c = catalog{login: login, relations: map[string][]trail.Name{}}
	if c.columns, err = postgres.Defaults(ctx, login); err != nil {
		return c, err
	}
	if c.sequences, err = postgres.Sequences(ctx, login); err != nil {
		return c, err
	}
	names := slices.Collect(maps.Keys(c.columns))
	for _, s := range c.sequences {
		names = append(names, s.Name)
	}
	for _, n := range names {
		c.relations[strings.ToLower(n.Table)] = append(c.relations[strings.ToLower(n.Table)], n)
	}
	return c, nil
}

// named returns the relations that a TARGET stands for. One that is spelled exactly so hides those that differ in case.
func (c catalog) named(p param.Pattern) []trail.Name {
	var exact, loose []trail.Name
	for _, n := range c.relations[strings.ToLower(p.Table.Name)] {
		switch anySchema := p.Schema.Name == ""; {
		case n.Table == p.Table.Name && (anySchema || n.Schema == p.Schema.Name):
			exact = append(exact, n)
		case p.Table.Is(n.Table) && (anySchema || p.Schema.Is(n.Schema)):
			loose = append(loose, n)
		}
	}
	if exact != nil {
		return exact
	}
	return loose
}

func (c catalog) isTable(n trail.Name) bool { return c.columns[n] != nil }
