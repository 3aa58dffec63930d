package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/logging"
	"github.com/cairn-cdc/cairn/trail"
)

// discardView is a discard in JSON.
type discardView struct {
	ID     int64     `json:"id"`
	Time   time.Time `json:"time"`
	Source string    `json:"source"`
	Target string    `json:"target"`
	Op     string    `json:"op"`
	Key    string    `json:"key"`
	trail.Position
	CSN       trail.CSN `json:"csn"`
	XID       string    `json:"xid"`
	Error     int       `json:"error"`
	ErrorName string    `json:"error_name"`
	SQLState  string    `json:"sqlstate"`
	Message   string    `json:"message"`
	Action    string    `json:"action"`
	Rule      string    `json:"rule"`
	Whole     bool      `json:"whole_transaction"`
	Split     bool      `json:"split_by_maxtransops"`
	Retried   time.Time `json:"retried,omitzero"`

	Record  json.RawMessage `json:"record"`
	Changes json.RawMessage `json:"mapped_changes,omitempty"`
}

func viewDiscard(d *apply.StoredDiscard) discardView {
	return discardView{
		ID: d.ID, Time: d.Time, Source: d.Source, Target: d.Target, Op: d.Op, Key: d.Key,
		Position: d.Position, CSN: d.Txn.CSN, XID: d.Txn.XID,
		Error: int(d.Code.Number), ErrorName: d.Code.Number.Name(), SQLState: d.Code.SQLState, Message: d.Message,
		Action: d.Action, Rule: d.Rule, Whole: d.Whole, Split: d.Partial, Retried: d.Retried,
		Record: json.RawMessage(d.Record), Changes: json.RawMessage(d.Changes),
	}
}

func (c *discardsCall) printJSON(entries []*apply.StoredDiscard) error {
	views := make([]discardView, len(entries))
	for i, d := range entries {
		views[i] = viewDiscard(d)
	}
	return printJSON(c.out, views)
}

// listing returns the body of a command that prints the selected discards.
func listing(write func(io.Writer, []*apply.StoredDiscard)) func(*discardsCall) error {
	return func(c *discardsCall) error {
		entries, err := c.list.List(c.cmd.Context(), c.selection)
		switch {
		case err != nil:
			return err
		case c.json:
			return c.printJSON(entries)
		case len(entries) == 0:
			c.sayNone()
		default:
			table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
			write(table, entries)
			return table.Flush()
		}
		return nil
	}
}

func newDiscardsListCommand(a *app) *cobra.Command {
	return forDiscards(a, &cobra.Command{
		Use:     "list",
		Short:   "List discards, a line for each row change",
		Example: "  cairn discards list rep1\n  cairn discards list rep1 --table 'public.order*' --error 1403",
	}, listing(writeDiscardLines))
}

func writeDiscardLines(w io.Writer, entries []*apply.StoredDiscard) {
	fmt.Fprintln(w, "ID\tDISCARDED\tCSN\tOPERATION\tTARGET\tKEY\tACTION\tERROR")
	for _, d := range entries {
		code := "-"
		if n := d.Code.Number; n != 0 {
			code = strings.TrimSpace(strconv.Itoa(int(n)) + " " + n.Name())
		}
		fmt.Fprintf(w, "%d\t%s\t%s\t%s\t%s\t%.40s\t%s\t%s\n", d.ID, d.Time.Local().Format(time.DateTime), d.Txn.CSN, d.Op,
			logging.Escape(d.Target), logging.Escape(cmp.Or(d.Key, "-")), d.Action, code)
	}
}

func newDiscardsShowCommand(a *app) *cobra.Command {
	return forDiscards(a, &cobra.Command{
		Use:     "show",
		Short:   "Show discards in full, with their values",
		Example: "  cairn discards show rep1 7",
	}, listing(writeDiscardDetails))
}

func writeDiscardDetails(w io.Writer, entries []*apply.StoredDiscard) {
	line := func(label, format string, args ...any) {
		fmt.Fprintf(w, "  %s\t%s\n", label, logging.Escape(fmt.Sprintf(format, args...)))
	}
	for i, d := range entries {
		if i > 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintf(w, "Discard %d\n", d.ID)
		line("Change", "%s on %s, mapped to %s by %s", d.Op, d.Source, d.Target, d.Map)
		if d.Key != "" {
			line("Key", "%s", d.Key)
		}
		line("Position", "%s, CSN %s, committed %s", d.Position, d.Txn.CSN, d.Txn.Time.Local().Format(time.DateTime))
		line("Discarded", "%s by %s (%s)", d.Time.Local().Format(time.DateTime), d.Action, d.Rule)
		switch {
		case d.Partial:
			line("Transaction", "split by MAXTRANSOPS: its earlier part was committed, and the rest is replayed as one")
		case d.Whole:
			line("Transaction", "discarded, and replayed, as a whole; it begins at %s", d.Txn.Start)
		}
		if !d.Retried.IsZero() {
			line("Last replay", "failed at %s", d.Retried.Local().Format(time.DateTime))
		}
		if d.Code.Number != 0 {
			line("Error", "%s: %s", d.Code, d.Message)
		}
		line("Record", "%s", d.Record)
		if !d.Complete {
			line("", "(without what the MAP keeps from the target; the discard file has all of it)")
		}
		if d.Changes != "" {
			line("Mapped", "%s", d.Changes)
		}
	}
}
