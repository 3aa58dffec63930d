package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/capture/postgres"
	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/logging"
	"github.com/cairn-cdc/cairn/internal/migrate"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

func newTrandataCommand(a *app) *cobra.Command {
	var source, extract string
	cmd := &cobra.Command{
		Use:   "trandata TABLE...",
		Short: "Have the source log whole rows for some tables",
		Long: `Sets REPLICA IDENTITY FULL on the matching tables and their partitions. A table
without a key needs it, and so do conflict rules and filters that look at old values.`,
		Example: "  cairn add trandata 'public.*'\n  cairn add trandata public.log --source postgres://app@db1/shop",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			patterns, errPatterns := parsePatterns(args)
			cfg, err := a.chooseSource(param.Secret(source), extract, patterns)
			if err := errors.Join(errPatterns, err); err != nil {
				return setupError{err}
			}
			done, err := postgres.LogFullRows(cmd.Context(), cfg.Source, patterns)
			return errors.Join(printTables(cmd, done, "Whole rows are logged for %s.\n"), asExit(err))
		},
	}
	cmd.Flags().StringVar(&source, "source", "", "the source's `URL` (default that of the home's Extracts)")
	cmd.Flags().StringVar(&extract, "extract", "*", "use the login of the Extract with this `NAME`")
	cmd.MarkFlagsMutuallyExclusive("source", "extract")
	cmd.Flags().Bool("json", false, "print the tables as JSON")
	return cmd
}

// chooseSource returns the database at a URL or, without one, the one that the named
// Extracts read. Of several, only those count that capture the tables' schema.
func (a *app) chooseSource(url param.Secret, extracts string, tables []param.Pattern) (chosen postgres.Config, err error) {
	if url != "" {
		return migrate.SourceAt(a.home(), url)
	}
	selected, err := a.selectGroups([]string{string(group.Extract), extracts})
	if err != nil {
		return chosen, err
	}
	for _, g := range selected.groups {
		cfg, err := extractConfig(g, g.LoginSettings)
		if len(selected.groups) > 1 && (errors.Is(err, errNotPostgres) || err == nil && !sharesSchema(cfg.Params.Tables, tables)) {
			continue
		} else if err != nil {
			return chosen, err
		}
		old, now := chosen.Source, cfg.Source
		if old != nil && (old.Host != now.Host || old.Port != now.Port || old.Database != now.Database) {
			return chosen, fmt.Errorf("%s and %s read different databases; choose one with --extract", chosen.Group, cfg.Group)
		}
		chosen = cfg
	}
	if chosen.Source == nil {
		return chosen, errors.New("no Extract in this home captures these tables; name their database with --source")
	}
	return chosen, nil
}

func sharesSchema(captured, named []param.Pattern) bool {
	return slices.ContainsFunc(captured, func(c param.Pattern) bool {
		return slices.ContainsFunc(named, func(n param.Pattern) bool {
			return c.Schema.Name == "" || n.Schema.Name == "" || c.Schema.Match(n.Schema.Name) || n.Schema.Match(c.Schema.Name)
		})
	})
}

var errNotPostgres = errors.New("is no Extract from PostgreSQL")

func extractConfig(g group.Group, settings func() (group.Settings, error)) (postgres.Config, error) {
	s, err := settings()
	if err != nil {
		return postgres.Config{}, err
	}
	if s.Kind() != group.Extract || s.File.Extract.Kafka != nil {
		return postgres.Config{}, fmt.Errorf("%s %w", g, errNotPostgres)
	}
	return g.Source(s)
}

// printTables prints a line for each table, or their names as JSON.
func printTables(cmd *cobra.Command, tables []trail.Name, line string) error {
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.String()
	}
	return printResult(cmd, names, func(w io.Writer) {
		for _, name := range names {
			fmt.Fprintf(w, line, logging.Escape(name))
		}
	})
}
