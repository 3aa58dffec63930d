package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/logging"
	"github.com/cairn-cdc/cairn/internal/migrate"
	"github.com/cairn-cdc/cairn/internal/param"
)

// initFlags are the flags of "cairn init" that need reading before they go into its plan.
type initFlags struct {
	plan             migrate.Plan
	tables, excludes []string
}

func newInitCommand(a *app) *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use:   "init --source URL --target URL",
		Short: "Check two databases, and write the parameter files that copy one to the other",
		Long: `Checks that the source can be captured and the target written, and says what to
mend if not. Otherwise it writes the files of an Extract with INITIALLOAD, a
Replicat and the manager. A password in a URL goes to the credentials file.`,
		Example: "  cairn init --source postgres://app@db1/shop --target postgres://app@db2/shop\n  cairn manager",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			f.plan.Home = a.home()
			if err := f.complete(); err != nil {
				return setupError{err}
			}
			setup, err := migrate.Init(cmd.Context(), f.plan)
			if err != nil {
				return asExit(err)
			}
			return reportSetup(cmd, setup)
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&f.plan.Source), "source", "", "the PostgreSQL database to copy, as a `URL`")
	flags.StringVar((*string)(&f.plan.Target), "target", "", "the `URL` of the database to copy it to")
	flags.StringArrayVar(&f.tables, "table", nil, "a `PATTERN` of tables to copy, such as 'shop.*' (default all)")
	flags.StringArrayVar(&f.excludes, "exclude", nil, "a `PATTERN` of tables to leave out")
	flags.StringVar(&f.plan.Extract, "extract", "ext1", "the Extract's `NAME`")
	flags.StringVar(&f.plan.Replicat, "replicat", "rep1", "the Replicat's `NAME`")
	flags.StringVar(&f.plan.Trail, "trail", "dirdat/aa", "the trail's `PREFIX`")
	flags.BoolVar(&f.plan.NoInitialLoad, "no-initial-load", false, "capture changes only, as the target has the rows already")
	flags.BoolVar(&f.plan.Force, "force", false, "replace the groups' parameter files if they exist")
	flags.Bool("json", false, "print the result as JSON")
	return cmd
}

func (f *initFlags) complete() error {
	p := &f.plan
	if p.Source == "" || p.Target == "" {
		return errors.New("both --source and --target are needed")
	}
	extract, errExtract := group.Named(p.Home, p.Extract)
	replicat, errReplicat := group.Named(p.Home, p.Replicat)
	if err := errors.Join(errExtract, errReplicat); err != nil {
		return err
	}
	if p.Extract, p.Replicat = extract.Name, replicat.Name; p.Extract == p.Replicat {
		return errors.New("the Extract and the Replicat need different names")
	}
	var errTables, errExcludes error
	p.Tables, errTables = parsePatterns(f.tables)
	p.Excludes, errExcludes = parsePatterns(f.excludes)
	return errors.Join(errTables, errExcludes)
}

func parsePatterns(texts []string) (patterns []param.Pattern, err error) {
	patterns = make([]param.Pattern, len(texts))
	for i, text := range texts {
		if patterns[i], err = param.ParsePattern(text); err != nil {
			return nil, err
		}
	}
	return patterns, nil
}

func reportSetup(cmd *cobra.Command, setup migrate.Setup) error {
	err := printResult(cmd, setup, func(w io.Writer) {
		if len(setup.Faults) > 0 {
			return
		}
		fmt.Fprintf(w, "Both databases are ready. Tables to copy: %d.\n", setup.Tables)
		if setup.Missing > 0 {
			fmt.Fprintf(w, "The target lacks %d of them, which the Replicat will create with their columns and key only.\n"+
				"For indexes, defaults and constraints, copy the schema before you start.\n", setup.Missing)
		}
		showNotes(w, setup.Notes)
		for _, path := range setup.Files {
			fmt.Fprintln(w, "Wrote", path)
		}
		fmt.Fprintln(w, "Next, run: cairn manager")
	})
	if err != nil || len(setup.Faults) == 0 {
		return err
	}
	message := "nothing was written; mend these and run cairn init again:"
	for _, fault := range setup.Faults {
		message += "\n  " + logging.Escape(fault)
	}
	return setupError{errors.New(message)}
}

func showNotes(w io.Writer, notes []string) {
	for _, note := range notes {
		fmt.Fprintln(w, logging.Escape(note))
	}
}

// printResult prints a result as JSON if --json asks for that, and else as text.
func printResult[T any](cmd *cobra.Command, result T, text func(io.Writer)) error {
	if wantsJSON(cmd) {
		return printJSON(cmd.OutOrStdout(), result)
	}
	text(cmd.OutOrStdout())
	return nil
}
