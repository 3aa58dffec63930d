package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/logging"
	"github.com/cairn-cdc/cairn/internal/manager"
)

func newInfoCommand(a *app) *cobra.Command {
	var detail, watch bool
	cmd := &cobra.Command{
		Use:   "info [GROUP]",
		Short: "Show the state, position and lag of groups",
		Long: `Show one group in full, or a table of all groups or of those that match a pattern.
It needs no database, except for --detail, and works whether the groups run or not.`,
		Example: `  cairn info
  cairn info rep1 --json
  cairn info 'rep*' --watch`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: a.completeGroups,
		RunE: func(cmd *cobra.Command, args []string) error {
			all := len(args) == 0 || len(args) == 1 && strings.EqualFold(args[0], "all")
			if all {
				args = []string{"*"}
			}
			selected, err := a.selectGroups(args)
			switch {
			case err != nil:
				return err
			case watch:
				return watchGroups(cmd, selected)
			case selected.many && !detail && !wantsJSON(cmd):
				return a.infoTable(cmd, selected)
			case detail:
				return eachGroup(cmd, selected, groupDetail)
			}
			return eachGroup(cmd, selected, groupInfo)
		},
	}
	cmd.Flags().BoolVar(&detail, "detail", false, "also ask the database for the group's checkpoint and owner, or its slot")
	cmd.Flags().BoolVar(&watch, "watch", false, "show rate, backlog and time left every second, until interrupted")
	cmd.Flags().Bool("json", false, "print JSON: an object for a name, else an array")
	cmd.MarkFlagsMutuallyExclusive("detail", "watch")
	return cmd
}

// infoTable prints GGSCI's INFO ALL, and below it why any group is not at work.
func (a *app) infoTable(cmd *cobra.Command, selected selection) error {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 12, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Program\tStatus\tGroup\tLag at Chkpt\tTime Since Chkpt")
	mgr, _ := manager.Inspect(cmd.Context(), a.home()) // one that does not answer has no status
	fmt.Fprintf(table, "MANAGER\t%s\t\t\t\n", cmp.Or(mgr.Status, "UNKNOWN"))
	var retries map[string]manager.Retry
	if mgr.Status == group.Running {
		retries = manager.Retries(cmd.Context(), a.home())
	}
	rows := map[group.Kind]string{}
	var remarks strings.Builder
	err := eachGroup(cmd, selected, func(cmd *cobra.Command, _ io.Writer, g group.Group) (group.Status, error) {
		s, err := g.Status(cmd.Context())
		if err != nil {
			return s, err
		}
		rows[s.Kind] += fmt.Sprintf("%s\t%s\t%s\t%s\t%s\n", s.Kind, s.State, g, clock(s.Lag()), clock(ago(s.Checkpointed)))
		if s.Error || s.Stale || s.State == group.Standby {
			fmt.Fprintf(&remarks, "\n%s is %s: %s\n", g, stateOf(s), s.Message)
		}
		if retry, due := retries[g.Name]; due && s.Error && !s.Active {
			fmt.Fprintf(&remarks, "The manager will restart it: %s.\n", retry)
		}
		return s, nil
	})
	fmt.Fprint(table, rows[group.Extract], rows[group.Replicat])
	_ = table.Flush()
	fmt.Fprint(cmd.OutOrStdout(), remarks.String())
	return err
}

func ago(t time.Time) time.Duration {
	if t.IsZero() {
		return 0
	}
	return time.Since(t)
}

func stateOf(s group.Status) string {
	if s.Stale {
		return fmt.Sprintf("%s (stale: no sign of life for %s)", s.Label(), clock(ago(s.Updated)))
	}
	return s.Label()
}

func infoLine(w io.Writer, label, format string, args ...any) {
	fmt.Fprintf(w, "%-21s%s\n", label, logging.Escape(fmt.Sprintf(format, args...)))
}

// groupInfo prints GGSCI's INFO for one group.
func groupInfo(cmd *cobra.Command, w io.Writer, g group.Group) (group.Status, error) {
	s, err := g.Status(cmd.Context())
	if err != nil {
		return s, err
	}
	started := "Initialized"
	if !s.Started.IsZero() {
		started = "Last Started " + s.Started.Local().Format("2006-01-02 15:04")
	}
	fmt.Fprintf(w, "\n%-10s %-9s %s   Status %s\n", s.Kind, g, started, stateOf(s))
	infoLine(w, "Message", "%s", s.Message)
	if s.Description != "" {
		infoLine(w, "Description", "%s", s.Description)
	}
	infoLine(w, "Checkpoint Lag", "%s (updated %s ago)", clock(s.Lag()), clock(ago(s.Checkpointed)))
	if s.PID != 0 {
		infoLine(w, "Process ID", "%d", s.PID)
	}
	if s.Trail != "" {
		printPlace(w, s)
	}
	if s.Failures > 0 {
		infoLine(w, "Failures", "%d in a row", s.Failures)
	}
	if s.State == group.Abended || s.State == group.Aborted {
		if retry, due := manager.Retries(cmd.Context(), g.Home)[g.Name]; due {
			infoLine(w, "Automatic Restart", "%s", retry)
		}
	}
	for _, override := range s.Overrides {
		infoLine(w, "Until Restart", "%s", override)
	}
	return s, nil
}

func printPlace(w io.Writer, s group.Status) {
	checkpoint, measure, bytes := "Log Read Checkpoint", "Backlog", s.BacklogBytes
	if s.Kind == group.Extract {
		checkpoint, measure, bytes = "Write Checkpoint", "WAL Held Back", s.RetainedBytes
	}
	place := fmt.Sprintf("First Record  RBA %d", s.RBA)
	if !s.SourceTime.IsZero() {
		place = fmt.Sprintf("%s  RBA %d", s.SourceTime.Local().Format(time.DateTime), s.RBA)
	}
	if s.CSN != "" {
		place += "  CSN " + string(s.CSN)
	}
	infoLine(w, checkpoint, "File %s", s.File())
	infoLine(w, "", "%s", place)
	infoLine(w, measure, "%s", size(bytes))
}

func size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

// detailedStatus is the result of info --detail.
type detailedStatus struct {
	group.Status
	Database group.Remote `json:"database"`
}

func groupDetail(cmd *cobra.Command, w io.Writer, g group.Group) (d detailedStatus, err error) {
	if d.Status, err = groupInfo(cmd, w, g); err != nil {
		return d, err
	}
	infoLine(w, "Report File", "%s", g.Home.Report(g.Name))
	d.Database = g.Remote(cmd.Context())
	switch r := d.Database; {
	case r.Unknown != "":
		infoLine(w, "In the Database", "unknown: %s", r.Unknown)
	case r.Slot != "":
		infoLine(w, "Slot", "%s, %s, holds back %s", r.Slot, r.State, size(r.RetainedBytes))
	default:
		if r.Stale {
			r.State += " (stale)"
		}
		infoLine(w, "Target Checkpoint", "%s", r.Position)
		infoLine(w, "Target State", "%s, by process %d on %s (updated %s ago)", r.State, r.PID, r.Host, clock(ago(r.Updated)))
	}
	return d, nil
}
