package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/capture/postgres"
	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/trail"
)

func newReloadCommand(a *app) *cobra.Command {
	var all, noRows bool
	cmd := &cobra.Command{
		Use:   "reload EXTRACT TABLE... | reload EXTRACT --all",
		Short: "Have an Extract load tables afresh",
		Long: `The Extract writes a truncate and then the table's rows to its trail, as one
transaction, together with the tables that refer to it. Every target of the trail
replaces its copy. A stopped Extract does this when it next runs.`,
		Example:           "  cairn reload ext1 public.orders",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.completeGroups,
		RunE: func(cmd *cobra.Command, args []string) error {
			if all == (len(args) > 1) {
				return setupError{errors.New("name the tables to load, or pass --all")}
			}
			cfg, err := a.namedExtract(args[0])
			patterns, errPatterns := parsePatterns(args[1:])
			if err := errors.Join(err, errPatterns); err != nil {
				return setupError{err}
			}
			if all {
				if err := postgres.ReloadAll(cfg); err != nil {
					return err
				}
				return printTables(cmd, []trail.Name{{Schema: "*", Table: "*"}}, "The next start makes a new slot and loads %s afresh.\n")
			}
			mode, line := postgres.ReplaceRows, "%s will be loaded afresh.\n"
			if noRows {
				mode, line = postgres.KeepRows, "%s will be captured as it is now.\n"
			}
			tables, err := postgres.Reload(cmd.Context(), cfg, patterns, mode)
			if err != nil {
				return asExit(err)
			}
			return printTables(cmd, tables, line)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "load every table from a new slot; the Extract must be stopped")
	cmd.Flags().BoolVar(&noRows, "no-rows", false, "load nothing: the target has the table as the source has it now")
	cmd.MarkFlagsMutuallyExclusive("all", "no-rows")
	cmd.Flags().Bool("json", false, "print the tables as JSON")
	return cmd
}

func (a *app) namedExtract(name string) (postgres.Config, error) {
	g, err := group.Named(a.home(), name)
	if err != nil {
		return postgres.Config{}, err
	}
	return extractConfig(g, g.Settings)
}
