package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/group"
)

// deletion is the result of delete.
type deletion struct {
	Group string `json:"group"`
	// Left says why the database was not cleaned up, if it was not.
	Left string `json:"left_in_database,omitempty"`
}

func newDeleteCommand(a *app) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "delete GROUP",
		Short: "Forget stopped groups",
		Long: `Remove a Replicat's checkpoint from its target, or an Extract's slot and
publication from its source, and the group's status and counters. The parameter
file, the trail and the reports stay, so a later start begins afresh.`,
		Example: `  cairn delete rep1
  cairn delete ext1 --force`,
	}
	cmd.Flags().BoolVar(&force, "force", false, "delete the group's discards too, and go on if the database cannot be reached")
	return forGroups(a, cmd, func(cmd *cobra.Command, w io.Writer, g group.Group) (d deletion, err error) {
		d.Group = g.Name
		name := title(g)
		var left error
		if force {
			left, err = g.ForceDelete(cmd.Context())
		} else if err = g.Delete(cmd.Context()); err != nil && !errors.Is(err, group.ErrRunning) {
			err = fmt.Errorf("%w; --force deletes the group all the same", err)
		}
		if err != nil {
			return d, err
		}
		if left != nil {
			d.Left = left.Error()
			cmd.PrintErrf("cairn: what %s keeps in its database is still there: %v\n", name, left)
		}
		fmt.Fprintf(w, "Deleted %s.\n", name)
		return d, nil
	})
}
