package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/cairn-cdc/cairn/internal/capture/postgres"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// compareDefaults names the columns that the target would fill otherwise than the source, once the application writes to it.
// The trail carries no defaults, so those of tables and columns that came after the schema was copied differ.
func compareDefaults(ctx context.Context, source *pgx.ConnConfig, target catalog, r *param.Replicat) (notes []string, err error) {
	sources, err := postgres.Defaults(ctx, source)
	if err != nil {
		return nil, err
	}
	for name, columns := range sources {
		for _, m := range r.Maps {
			if m.ColMap != nil || !m.Source.Selects(name, r.Excludes) {
				continue
			}
			for _, to := range target.named(m.Target.For(name)) {
				notes = append(notes, differingDefaults(to, columns, target.columns[to])...)
			}
		}
	}
	slices.Sort(notes)
	return slices.Compact(notes), nil
}

func differingDefaults(table trail.Name, source, target []postgres.Default) (notes []string) {
	const fromSequence = "DEFAULT nextval(" // whose name may differ
	for _, s := range source {
		i := slices.IndexFunc(target, func(t postgres.Default) bool { return t.Column == s.Column })
		switch {
		case i < 0 && s.Clause != "":
			notes = append(notes, fmt.Sprintf("Column %s.%s has %s on the source, and is not on the target.", table, s.Column, s.Clause))
		case i < 0, target[i].Clause == s.Clause:
		case !strings.HasPrefix(s.Clause, fromSequence) || !strings.HasPrefix(target[i].Clause, fromSequence):
			notes = append(notes, fmt.Sprintf("Column %s.%s has %s on the source, and %s on the target.",
				table, s.Column, cmp.Or(s.Clause, "no default"), cmp.Or(target[i].Clause, "no default")))
		}
	}
	return notes
}
