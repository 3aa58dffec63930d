package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/logging"
	"github.com/cairn-cdc/cairn/internal/migrate"
)

func newCutoverCommand(a *app) *cobra.Command {
	var cutover migrate.Cutover
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "cutover GROUP [--source URL]",
		Short: "Wait until a Replicat's target has all of the source, then advance its sequences",
		Long: `Stop the application's writes first: the command waits for what the source has
committed when it begins. It stops no group, and can be run again.`,
		Example: "  cairn cutover rep1 --source postgres://app@db1/shop",
	}
	cmd.Flags().StringVar((*string)(&cutover.Source), "source", "", "the source's `URL` (default that of the trail's Extract)")
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "give up after this `DURATION`, such as 5m (default never)")
	return forGroups(a, cmd, func(cmd *cobra.Command, w io.Writer, g group.Group) (migrate.Outcome, error) {
		ctx := cmd.Context()
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
		awaited := "the databases"
		cutover.Replicat, cutover.Waiting = g, func(what string) {
			if what != awaited {
				awaited = what
				cmd.PrintErrf("Waiting for %s ...\n", what)
			}
		}
		outcome, err := cutover.Run(ctx)
		if err != nil && ctx.Err() != nil {
			return outcome, errors.New("the cut-over is not complete: gave up waiting for " + awaited)
		} else if err != nil {
			return outcome, err
		}
		showOutcome(w, g, outcome)
		return outcome, nil
	})
}

func showOutcome(w io.Writer, g group.Group, outcome migrate.Outcome) {
	fmt.Fprintf(w, "%s has applied all that the source had committed, up to %s.\n", title(g), outcome.Position)
	if outcome.Discards > 0 {
		fmt.Fprintf(w, "The target lacks its discards (%d); see: cairn discards list %s\n", outcome.Discards, g.Name)
	}
	for _, move := range outcome.Sequences {
		switch source, target := logging.Escape(move.Source), logging.Escape(move.Target); {
		case move.Advanced:
			fmt.Fprintf(w, "Sequence %s advanced to %d.\n", target, move.Value)
		case target != "":
			fmt.Fprintf(w, "Sequence %s is at or past %d already.\n", target, move.Value)
		default:
			fmt.Fprintf(w, "Sequence %s is at %d on the source, and has no counterpart that cairn can advance.\n", source, move.Value)
		}
	}
	showNotes(w, outcome.Notes)
}
