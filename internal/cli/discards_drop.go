package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

func newDiscardsDropCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "drop",
		Short:   "Delete discards without applying them",
		Long:    "Delete discards without applying them. The discard file keeps its copy, but that cannot be replayed.",
		Example: "  cairn discards drop rep1 7 8\n  cairn discards drop rep1 --error DUPLICATE_KEY\n  cairn discards drop rep1 --all",
	}
	all := cmd.Flags().Bool("all", false, "drop every discard of the group")
	return forDiscards(a, cmd, func(c *discardsCall) error {
		if *all == c.selected() {
			return setupError{errors.New("say which discards to drop: either by id, --table or --error, or --all")}
		}
		dropped, err := c.list.Drop(cmd.Context(), c.selection)
		switch {
		case err != nil && dropped == nil:
		case c.json:
			return errors.Join(err, c.printJSON(dropped))
		case dropped == nil:
			c.sayNone()
		default:
			fmt.Fprintf(c.out, "Dropped %s.\n", counted(len(dropped), "discard"))
		}
		return err
	})
}
