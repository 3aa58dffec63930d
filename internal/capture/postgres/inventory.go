package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/cairn-cdc/cairn/trail"
)

// Inventory reads a source's tables as an Extract would define and spell them. It is for one goroutine at a time.
type Inventory struct {
	db     *database
	tables map[trail.Name]*table
}

// OpenInventory logs in to a source.
func OpenInventory(ctx context.Context, source *pgx.ConnConfig) (*Inventory, error) {
	db, err := connect(ctx, source)
	if err != nil {
		return nil, classify(err)
	}
	return &Inventory{db: db}, nil
}

// Close logs out.
func (in *Inventory) Close() { in.db.close() }

// Tables reads the present definitions of the topmost tables, in order of name.
func (in *Inventory) Tables(ctx context.Context) ([]*trail.Table, error) {
	v, err := in.db.survey(ctx, "", func(uint32, trail.Name) bool { return true })
	if err != nil {
		return nil, classify(err)
	}
	var defs []*trail.Table
	in.tables = map[trail.Name]*table{}
	for _, t := range v.tables {
		in.tables[t.name], defs = t, append(defs, t.definition(t.name))
	}
	slices.SortFunc(defs, func(a, b *trail.Table) int { return cmp.Compare(a.Name.String(), b.Name.String()) })
	return defs, nil
}

// Scan passes each row of one of Tables to visit, which must keep nothing of it.
func (in *Inventory) Scan(ctx context.Context, def *trail.Table, visit func(trail.Row) error) error {
	columns := make([]string, len(def.Columns))
	for i, c := range def.Columns {
		columns[i] = quote(c.Name)
	}
	from := "ONLY " + quoteTable(def.Name)
	if t := in.tables[def.Name]; t != nil && t.partitioned() {
		from = quoteTable(def.Name)
	}
	// A scan that stops half-way would cost the connection, so the rows after an error are passed over.
	var stopped error
	parser := newCopyParser(len(columns), func(row trail.Row) error {
		if stopped == nil {
			stopped = visit(row)
		}
		return nil
	})
	sql := fmt.Sprintf("COPY (SELECT %s FROM %s) TO STDOUT", strings.Join(columns, ", "), from)
	if _, err := in.db.PgConn().CopyTo(ctx, parser, sql); err != nil {
		return classify(err)
	}
	return stopped
}
