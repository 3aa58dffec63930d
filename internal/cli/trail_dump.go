package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/capture/jsonin"
	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// trailDump is one run of trail dump.
type trailDump struct {
	*app
	from         trail.Position
	tables       []string
	count        int64
	json, follow bool

	patterns []param.Pattern
	selected map[*trail.Table]bool
}

func newTrailDumpCommand(a *app) *cobra.Command {
	c := trailDump{app: a}
	cmd := &cobra.Command{
		Use:   "dump PREFIX|FILE",
		Short: "Show the records of a trail",
		Long: "Show the committed records of a trail, or of one file, in cairn's format or GoldenGate's.\n" +
			"With --json, the output imports back to the same changes.",
		Example: "  cairn trail dump dirdat/aa --seqno 3 --rba 1956 --table 'public.order*' --count 10",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return c.run(cmd, args[0]) },
	}
	cmd.Flags().Int64Var(&c.from.Seqno, "seqno", 0, "start in this file (default the oldest)")
	cmd.Flags().Int64Var(&c.from.RBA, "rba", 0, "start at this offset in the file")
	cmd.Flags().StringArrayVar(&c.tables, "table", nil, "show only this table; wildcards work, and the flag can be repeated")
	cmd.Flags().Int64Var(&c.count, "count", 0, "stop after this many transactions")
	cmd.Flags().BoolVar(&c.follow, "follow", false, "wait for more at the end")
	cmd.Flags().BoolVar(&c.json, "json", false, "write JSON Lines, in the format that import reads")
	return cmd
}

func (c *trailDump) run(cmd *cobra.Command, path string) error {
	if min(c.from.Seqno, c.from.RBA, c.count) < 0 {
		return setupError{errors.New("--seqno, --rba and --count cannot be negative")}
	}
	c.patterns, c.selected = nil, map[*trail.Table]bool{}
	for _, text := range c.tables {
		name, err := jsonin.ParseName(text)
		if err != nil {
			return setupError{fmt.Errorf("--table: %w", err)}
		}
		c.patterns = append(c.patterns, param.Pattern{
			Catalog: param.Ident{Name: name.Catalog}, Schema: param.Ident{Name: name.Schema}, Table: param.Ident{Name: name.Table},
		})
	}
	t, files, err := c.existingTrail(path)
	if err != nil {
		return err
	}
	if !cmd.Flags().Changed("seqno") {
		c.from.Seqno = files[0].Seqno
	}
	group.PaceForScan()
	cursor, err := t.Open(c.from)
	if err != nil {
		return err
	}
	defer cursor.Close()
	out := bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
	return cmp.Or(c.copy(cmd, cursor, out), out.Flush())
}

func (c *trailDump) copy(cmd *cobra.Command, cursor trail.Cursor, out *bufio.Writer) error {
	render := new(readableDump).append
	if c.json {
		render = new(jsonin.Dumper).Append
	}
	var (
		rec              trail.Record
		started, showing bool
	)
	for shown := int64(0); c.count == 0 || shown < c.count; {
		if err := c.next(cmd, cursor, &rec, out); errors.Is(err, trail.ErrEnd) {
			return trail.LostEnd(cursor)
		} else if err != nil {
			return err
		}
		if !started && !rec.First && rec.Op != trail.OpHeartbeat {
			cmd.PrintErrf("The dump starts inside a transaction, which begins at %s.\n", rec.Txn.Start)
		}
		started = true
		if len(c.patterns) > 0 && !c.selects(rec.Table) && (rec.Op != trail.OpCommit || !showing) {
			continue
		}
		if showing = rec.Table != nil; rec.Op == trail.OpCommit {
			shown++
		}
		if _, err := out.Write(render(out.AvailableBuffer(), &rec)); err != nil {
			return err
		}
	}
	return nil
}

// next reads a record. Under --follow it waits for one, and ends when it is interrupted.
func (c *trailDump) next(cmd *cobra.Command, cursor trail.Cursor, rec *trail.Record, out *bufio.Writer) error {
	for cmd.Context().Err() == nil {
		if err := cursor.Next(rec); !c.follow || !errors.Is(err, trail.ErrEnd) {
			return err
		}
		if err := out.Flush(); err != nil {
			return err
		}
		if err := cursor.Wait(cmd.Context()); err != nil && cmd.Context().Err() == nil {
			return err
		}
	}
	if c.follow {
		return trail.ErrEnd
	}
	return errors.New("interrupted: the dump is incomplete")
}

func (c *trailDump) selects(table *trail.Table) bool {
	selected, known := c.selected[table]
	if !known && table != nil {
		selected = slices.ContainsFunc(c.patterns, func(p param.Pattern) bool { return p.Match(table.Name) })
		c.selected[table] = selected
	}
	return selected
}
