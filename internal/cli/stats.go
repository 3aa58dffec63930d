package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/internal/stats"
)

// statsFlags choose what stats shows. The zero value shows all.
type statsFlags struct {
	periods           [4]bool // as in stats.Periods
	table, rate       string
	totalsOnly, reset bool
}

// groupStats is the result of stats.
type groupStats struct {
	Group string `json:"group"`
	stats.Snapshot
}

var rateUnits = map[string]time.Duration{"": 0, "sec": time.Second, "min": time.Minute, "hr": time.Hour}

func newStatsCommand(a *app) *cobra.Command {
	var f statsFlags
	cmd := &cobra.Command{
		Use:   "stats GROUP",
		Short: "Show what groups have committed, table by table",
		Example: `  cairn stats rep1
  cairn stats rep1 --hourly --table 'public.order*' --rate sec
  cairn stats rep1 --reset`,
	}
	flags := cmd.Flags()
	for i, since := range []string{"the group's first run", "midnight", "the full hour", "the last reset"} {
		flags.BoolVar(&f.periods[i], strings.ToLower(string(stats.Periods[i])), false, "show the counts since "+since)
	}
	flags.StringVar(&f.table, "table", "", "show only the source or target tables that match a `PATTERN`")
	flags.BoolVar(&f.totalsOnly, "totals-only", false, "add the tables up")
	flags.StringVar(&f.rate, "rate", "", "show rates for each `UNIT`: hr, min or sec")
	flags.BoolVar(&f.reset, "reset", false, "set the latest counts to zero first")
	return forGroups(a, cmd, f.show)
}

func (f *statsFlags) show(cmd *cobra.Command, w io.Writer, g group.Group) (s groupStats, err error) {
	per, known := rateUnits[strings.ToLower(f.rate)]
	if !known {
		return s, setupError{fmt.Errorf("--rate takes hr, min or sec, not %q", f.rate)}
	}
	if f.reset {
		if err := g.ResetStats(cmd.Context()); err != nil {
			return s, err
		}
	}
	s.Group = g.Name
	if s.Snapshot, err = g.Stats(cmd.Context()); err != nil {
		return s, err
	}
	s.Tables = slices.DeleteFunc(s.Tables, func(t stats.Table) bool { return !f.selects(t.Source) && !f.selects(t.Target) })

	view, now := stats.View{Per: per}, time.Now()
	for i, period := range stats.Periods {
		if f.periods[i] || f.periods == [4]bool{} {
			view.Periods = append(view.Periods, period)
		}
	}
	sending(w, "STATS", g)
	fmt.Fprintf(w, "\nStart of Statistics at %s.\n", now.Format(time.DateTime))
	switch {
	case len(s.Tables) == 0:
		fmt.Fprintln(w, "\nNo active replication maps.")
	case f.totalsOnly:
		fmt.Fprintln(w, "\nCumulative totals for specified table(s):")
		view.WritePeriods(w, s.Sum(), s.Since, now)
	default:
		view.Write(w, s.Snapshot, now)
	}
	if s.Duplicates > 0 {
		fmt.Fprintf(w, "\nPassed over as duplicates or by a start option: %s.\n", counted(s.Duplicates, "transaction"))
	}
	fmt.Fprintln(w, "\nEnd of Statistics.")
	return s, nil
}

// selects matches schema.table, or a table in any schema.
func (f *statsFlags) selects(table string) bool {
	pattern := strings.ReplaceAll(f.table, `"`, "")
	return f.table == "" || param.Ident{Name: pattern}.Match(table) || param.Ident{Name: "*." + pattern}.Match(table)
}
