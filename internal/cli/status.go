package cli

import (
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/group"
)

func newStatusCommand(a *app) *cobra.Command {
	return forGroups(a, &cobra.Command{
		Use:     "status GROUP",
		Short:   "Show what groups are doing or waiting for",
		Example: "  cairn status rep1\n  cairn status '*' --json",
	}, groupStatus)
}

// groupStatus prints GGSCI's STATUS, followed by its SEND STATUS.
func groupStatus(cmd *cobra.Command, w io.Writer, g group.Group) (group.Status, error) {
	s, err := g.Status(cmd.Context())
	if err != nil {
		return s, err
	}
	doing := stateOf(s) + ": " + s.Message
	switch {
	case s.Stale:
	case s.Substate == group.Processing:
		doing = "Processing data (" + s.Message + ")"
	case s.Substate == group.Idle:
		doing = "At EOF (" + s.Message + ")"
	}
	fmt.Fprintf(w, "%s %s: %s\n  Current status: %s\n  Sequence #: %d\n  RBA: %s\n",
		s.Kind, g, s.State, doing, s.Seqno, humanize.Comma(s.RBA))
	if s.Active {
		fmt.Fprintf(w, "  %s records in current transaction.\n", humanize.Comma(s.Pending))
	}
	if s.Stopping {
		fmt.Fprintln(w, "  "+group.PendingStop(s.Pending))
	}
	return s, nil
}

func newLagCommand(a *app) *cobra.Command {
	return forGroups(a, &cobra.Command{
		Use:   "lag GROUP",
		Short: "Show how far groups are behind",
		Long: `Show the age of the oldest transaction that a group has yet to apply or, with none
waiting, of an overdue heartbeat. It keeps rising while a group is blocked or down.`,
		Example: "  cairn lag rep1\n  cairn lag '*' --json",
	}, groupLag)
}

func groupLag(cmd *cobra.Command, w io.Writer, g group.Group) (group.Status, error) {
	s, err := g.Status(cmd.Context())
	if err != nil {
		return s, err
	}
	fmt.Fprintf(w, "%s %s: %s\nLast record lag %d seconds.\n", s.Kind, g, stateOf(s), int64(s.LagSeconds))
	switch {
	case s.Kind == group.Extract, s.Substate == group.Logger:
	case !s.Oldest.IsZero() || s.BacklogBytes > 0:
		fmt.Fprintf(w, "%s of trail to process.\n", size(s.BacklogBytes))
	case s.LagSeconds > 0 && s.Heartbeats:
		fmt.Fprintln(w, "At EOF, but the trail's heartbeat is overdue: look at its Extract.")
	default:
		fmt.Fprintln(w, "At EOF, no more records to process.")
	}
	return s, nil
}
