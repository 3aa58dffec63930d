package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/logging"
)

// replayView is the result of replay. The counts are of row changes.
type replayView struct {
	DryRun   bool             `json:"dry_run"`
	Replayed int              `json:"replayed"`
	Filtered int              `json:"filtered"`
	Failed   int              `json:"failed"`
	Held     int              `json:"held"`
	Gone     int              `json:"gone"`
	Entries  []replayedChange `json:"entries"`
}

type replayedChange struct {
	ID      int64      `json:"id"`
	Result  apply.Fate `json:"result"`
	Error   int        `json:"error,omitempty"`
	Culprit int64      `json:"failed_on,omitempty"`
	Message string     `json:"message,omitempty"`
	SQL     []string   `json:"sql,omitempty"`
}

func newDiscardsReplayCommand(a *app) *cobra.Command {
	var cfg apply.ReplayConfig
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Apply discards again, through the current MAPs",
		Long: "Apply discards again, in order, through the current MAPs; with no selection, all of them. The group may be running.\n" +
			"A discarded transaction is taken whole. The exit status is 1 if any selected discard stays in the list.",
		Example: "  cairn discards replay rep1 --dry-run\n  cairn discards replay rep1\n  cairn discards replay rep1 7 --force",
	}
	cmd.Flags().BoolVar(&cfg.Force, "force", false, "replay even if that may undo a newer change to the row")
	cmd.Flags().BoolVar(&cfg.DryRun, "dry-run", false, "show the SQL, try it, and roll back")
	return forDiscards(a, cmd, func(c *discardsCall) error {
		counters, err := c.group.Stats(cmd.Context())
		if err != nil {
			return err
		}
		cfg.Selection, cfg.Fed = c.selection, map[string][]string{}
		for _, t := range counters.Tables {
			cfg.Fed[t.Source] = append(cfg.Fed[t.Source], t.Target)
		}
		results, err := c.list.Replay(cmd.Context(), cfg)
		if err != nil && results == nil {
			return err
		}
		view := viewReplay(results)
		view.DryRun = cfg.DryRun
		switch {
		case c.json:
			err = errors.Join(err, printJSON(c.out, view))
		case len(results) == 0:
			c.sayNone()
		default:
			c.writeReplay(view, results)
		}
		if left := view.Failed + view.Held; err == nil && left > 0 && !cfg.DryRun {
			return fmt.Errorf("%s left in the list", counted(left, "discard"))
		}
		return err
	})
}

func viewReplay(results []*apply.ReplayResult) replayView {
	v := replayView{Entries: []replayedChange{}}
	counts := map[apply.Fate]*int{
		apply.Replayed: &v.Replayed, apply.FilteredOut: &v.Filtered, apply.Failed: &v.Failed, apply.Held: &v.Held, apply.Gone: &v.Gone,
	}
	for _, r := range results {
		if r.Fate == "" {
			continue
		}
		*counts[r.Fate]++
		entry := replayedChange{ID: r.Entry.ID, Result: r.Fate, Culprit: r.Culprit, Message: r.Reason, SQL: r.SQL}
		if r.Err != nil {
			entry.Error, entry.Message = int(r.Err.Code.Number), r.Err.Message
		}
		v.Entries = append(v.Entries, entry)
	}
	return v
}

// mostExplained is how many of the discards that stay get a line of their own.
const mostExplained = 100

func (c *discardsCall) writeReplay(v replayView, results []*apply.ReplayResult) {
	prefix, verb, explained := "", "Replayed", 0
	if v.DryRun {
		prefix, verb = "-- ", "Dry run, nothing was changed. Would replay"
	}
	line := func(format string, args ...any) { fmt.Fprintln(c.out, logging.Escape(fmt.Sprintf(format, args...))) }
	for _, r := range results {
		d := r.Entry
		subject := fmt.Sprintf("%sDiscard %d, %s on %s", prefix, d.ID, d.Op, d.Target)
		if d.Key != "" {
			subject += " (" + d.Key + ")"
		}
		if r.Fate != apply.Replayed && !v.DryRun {
			if explained++; explained > mostExplained {
				continue
			}
		}
		switch {
		case r.Fate == apply.Failed && r.Culprit != 0 && r.Culprit != d.ID:
			line("%s: stays with its transaction, which fails again on discard %d", subject, r.Culprit)
		case r.Fate == apply.Failed && r.Culprit == 0 && d.Whole:
			line("%s: its transaction fails again: %s", subject, r.Err)
		case r.Fate == apply.Failed:
			line("%s: fails again: %s", subject, r.Err)
		case r.Fate == apply.Held:
			line("%s: held: %s", subject, r.Reason)
		case r.Fate == apply.FilteredOut:
			line("%s: the MAP now filters it out", subject)
		case v.DryRun && r.Fate == apply.Replayed:
			line("%s", subject)
		}
		for _, sql := range r.SQL {
			line("%s", sql)
		}
	}
	if explained > mostExplained {
		line("... and %d more; --json shows them all.", explained-mostExplained)
	}
	summary := fmt.Sprintf("%s%s %s", prefix, verb, counted(v.Replayed, "discard"))
	for _, part := range []struct {
		count int
		words string
	}{{v.Filtered, "filtered out"}, {v.Failed, "failed"}, {v.Held, "held"}, {v.Gone, "taken by another process"}} {
		if part.count > 0 {
			summary += fmt.Sprintf("; %d %s", part.count, part.words)
		}
	}
	line("%s.", summary)
}
