package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/manager"
)

func newJobsCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "jobs",
		Short: "Show the groups that the manager runs on a schedule",
		Long: `Shows each SCHEDULE of mgr.prm: when its last successful run began, when it is
next due, its failures in a row and whether it is broken. 'cairn start GROUP'
mends a broken job and runs it at once.`,
		Example: "  cairn jobs\n  cairn jobs --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			jobs, err := manager.Jobs(cmd.Context(), a.home())
			if err != nil {
				return err
			}
			if info, _ := manager.Inspect(cmd.Context(), a.home()); len(jobs) > 0 && info.Status != group.Running {
				cmd.PrintErrln("The manager is not running, so no job is started.")
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), jobs)
			}
			return printJobs(cmd.OutOrStdout(), jobs)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printJobs(out io.Writer, jobs []manager.Job) error {
	if len(jobs) == 0 {
		_, err := fmt.Fprintln(out, "No jobs. Add one to dirprm/mgr.prm, as in: SCHEDULE rep1, EVERY 15 MINUTES")
		return err
	}
	date := func(t *time.Time) string {
		if t == nil {
			return "-"
		}
		return t.Local().Format(time.DateTime)
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "Group\tEvery\tLast Date\tNext Date\tFailures\tBroken\tStatus")
	for _, job := range jobs {
		status, broken := job.Label(), "N"
		switch {
		case job.Broken:
			broken = "Y"
		case job.Held:
			status += " by hand"
		case job.RetryDate != nil:
			status += ", retry at " + date(job.RetryDate)
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%d\t%s\t%s\n", strings.ToUpper(job.Group), time.Duration(job.IntervalSeconds)*time.Second,
			date(job.LastDate), date(job.NextDate), job.Failures, broken, status)
	}
	return w.Flush()
}
