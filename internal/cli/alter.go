package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// countPatience is how long alter counts what it passes over, for all its groups together.
const countPatience = 2 * time.Second

func newAlterCommand(a *app) *cobra.Command {
	var flags changeFlags
	cmd := &cobra.Command{
		Use:   "alter GROUP",
		Short: "Move a stopped Replicat, or give a group its trail",
		Long: `Move a stopped Replicat to a position between transactions, and say what that
skips. After a move back, the transactions already applied are passed over,
unless the group is started with --no-filter-dup-transactions.`,
		Example: `  cairn alter rep1 --seqno 243 --rba 0
  cairn alter rep1 --begin now
  cairn alter rep1 --begin '2027-01-02 10:00'
  cairn alter rep1 --trail dirdat/aa      # also adopts a trail made anew`,
	}
	flags.define(cmd)
	cmd.MarkFlagsOneRequired("seqno", "rba", "begin", "trail")
	return forSelection(a, cmd, func(cmd *cobra.Command, selected selection) error {
		change, err := flags.change(cmd)
		if err != nil {
			return setupError{err}
		}
		return eachGroup(cmd, selected, func(cmd *cobra.Command, w io.Writer, g group.Group) (group.Alteration, error) {
			change.Patience = countPatience / time.Duration(len(selected.groups))
			done, err := g.Alter(cmd.Context(), change)
			if err == nil {
				printAlteration(w, g, done)
			}
			return done, err
		})
	})
}

func printAlteration(w io.Writer, g group.Group, done group.Alteration) {
	fmt.Fprintln(w, done)
	if done.Moved && !done.Adopted {
		fmt.Fprintf(w, "Duplicate suppression remains active. To apply transactions a second time, "+
			"start %s with --no-filter-dup-transactions (NOFILTERDUPTRANSACTIONS).\n", g)
	}
	fmt.Fprintf(w, "%s altered.\n", g.Kind())
}

// changeFlags are the options that add and alter share.
type changeFlags struct {
	trail, begin string
	at           trail.Position
}

func (f *changeFlags) define(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.trail, "trail", "", "the trail's `PREFIX`, for a parameter file that names none")
	flags.Int64Var(&f.at.Seqno, "seqno", 0, "start in the trail file with this number")
	flags.Int64Var(&f.at.RBA, "rba", 0, "start at this byte of that file; 0 is its first transaction")
	flags.StringVar(&f.begin, "begin", "", "start with the first transaction at or after a `TIME`; 'now' is the end of the trail")
	cmd.MarkFlagsMutuallyExclusive("begin", "seqno")
	cmd.MarkFlagsMutuallyExclusive("begin", "rba")
}

func (f *changeFlags) change(cmd *cobra.Command) (c group.Change, err error) {
	c.Trail = f.trail
	switch given := cmd.Flags().Changed; {
	case f.at.Seqno < 0 || f.at.RBA < 0:
		err = errors.New("--seqno and --rba cannot be negative")
	case given("seqno"):
		c.To.At = &f.at
	case given("rba"):
		err = errors.New("--rba needs --seqno")
	case strings.EqualFold(f.begin, "now"):
		c.To.Now = true
	case given("begin"):
		if c.To.Begin, err = param.ParseTime(f.begin); err == nil && c.To.Begin.After(time.Now()) {
			err = fmt.Errorf("--begin %s is in the future; 'now' is the end of the trail", f.begin)
		}
	}
	return c, err
}
