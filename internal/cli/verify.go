package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/logging"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/internal/verify"
)

func newVerifyCommand(a *app) *cobra.Command {
	var options verify.Options
	var tables []string
	cmd := &cobra.Command{
		Use:   "verify GROUP [--source URL]",
		Short: "Compare a Replicat's target with its source, and list the keys that differ",
		Long: `While the Replicat runs, rows whose changes are on their way are not reported.
The exit status is 1 if a table differs, or if none could be compared.`,
		Example: "  cairn verify rep1 --source postgres://app@db1/shop",
		Args:    cobra.RangeArgs(1, 2), ValidArgsFunction: a.completeGroups,
	}
	cmd.Flags().StringVar((*string)(&options.Source), "source", "", "the source's `URL` (default that of the trail's Extract)")
	cmd.Flags().StringArrayVar(&tables, "table", nil, "compare only the tables that match this `PATTERN`; repeat it for more")
	cmd.Flags().IntVar(&options.MaxKeys, "max-keys", 10_000, "list at most `N` differing keys of a table; all are counted")
	cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		selected, err := a.selectGroups(args)
		if err != nil {
			return err
		}
		if len(selected.groups) != 1 {
			return setupError{errors.New("name one Replicat")}
		}
		options.Replicat = selected.groups[0]
		for _, text := range tables {
			pattern, err := param.ParsePattern(text)
			if err != nil {
				return setupError{fmt.Errorf("--table: %w", err)}
			}
			options.Tables = append(options.Tables, pattern)
		}
		return runVerify(cmd, options)
	}
	return cmd
}

func runVerify(cmd *cobra.Command, options verify.Options) error {
	w, awaited, differing := cmd.OutOrStdout(), "", 0
	if wantsJSON(cmd) {
		w = io.Discard
	}
	options.Waiting = func(what string) {
		if what != awaited {
			awaited = what
			cmd.PrintErrf("Waiting for %s ...\n", what)
		}
	}
	options.Compared = func(t verify.Table) {
		if showComparison(w, t); t.Differs() {
			differing++
		}
	}
	report, err := verify.Run(cmd.Context(), options)
	if err != nil {
		return asExit(err)
	}
	for _, o := range report.NotCompared {
		fmt.Fprintln(w, logging.Escape(fmt.Sprintf("Not compared: %s -> %s (the MAP at %s): %s.", o.Source, o.Target, o.Map, o.Reason)))
	}
	showNotes(w, report.Notes)
	if wantsJSON(cmd) {
		err = printJSON(cmd.OutOrStdout(), report)
	}
	switch {
	case len(report.Tables) == 0:
		return errors.New("no table could be compared")
	case differing > 0:
		return fmt.Errorf("found differences in %d of %s", differing, counted(len(report.Tables), "table"))
	}
	fmt.Fprintf(w, "All equal in %s.\n", counted(len(report.Tables), "table"))
	return err
}

func showComparison(w io.Writer, t verify.Table) {
	line := fmt.Sprintf("%s -> %s: ", strings.Join(t.Sources, ", "), t.Target)
	switch {
	case t.Problem != "":
		line += t.Problem
	case t.Differing > 0:
		line += fmt.Sprintf("%s (source has %s, target %d)",
			counted(int(t.Differing), "difference"), counted(int(t.SourceRows), "row"), t.TargetRows)
	default:
		line += "equal, " + counted(int(t.SourceRows), "row")
	}
	if t.InFlight > 0 {
		line += fmt.Sprintf("; %d in flight", t.InFlight)
	}
	if t.LeftOut != nil {
		line += "; not compared: " + strings.Join(t.LeftOut, ", ")
	}
	fmt.Fprintln(w, logging.Escape(line))
	for _, d := range t.Differences {
		fmt.Fprintf(w, "  %-9s  %s", d.Kind, logging.Escape(d.Key))
		if max(d.SourceRows, d.TargetRows) > 1 {
			fmt.Fprintf(w, "  (source has %d, target %d)", d.SourceRows, d.TargetRows)
		}
		fmt.Fprintln(w)
	}
	if more := t.Differing - int64(len(t.Differences)); more > 0 {
		fmt.Fprintf(w, "  and %d more; raise --max-keys to list them\n", more)
	}
}
