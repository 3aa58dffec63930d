package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/group"
)

func newAddCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add",
		Short: "Register a group",
		Long: `A parameter file is all that a group needs. Add one only to give it a trail that
its file does not name, a first position or a description.`,
	}
	cmd.AddCommand(newAddGroupCommand(a, group.Extract), newAddGroupCommand(a, group.Replicat), newTrandataCommand(a))
	return cmd
}

func newAddGroupCommand(a *app, kind group.Kind) *cobra.Command {
	var flags changeFlags
	addition, word := group.Addition{Kind: kind}, strings.ToLower(string(kind))
	cmd := &cobra.Command{
		Use:     word + " GROUP",
		Short:   "Register a group of the kind " + string(kind),
		Example: fmt.Sprintf("  cairn add %s %s1 --trail dirdat/aa --begin now", word, word[:3]),
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			g, err := group.Named(a.home(), args[0])
			if err == nil {
				addition.Change, err = flags.change(cmd)
			}
			if err != nil {
				return setupError{err}
			}
			return eachGroup(cmd, selection{groups: []group.Group{g}},
				func(cmd *cobra.Command, w io.Writer, g group.Group) (group.Status, error) {
					if err := g.Add(addition); err != nil {
						return group.Status{}, err
					}
					fmt.Fprintf(w, "%s added.\n", kind)
					return g.Status(cmd.Context())
				})
		},
	}
	flags.define(cmd)
	cmd.Flags().StringVar(&addition.Description, "description", "", "a `TEXT` for info to show")
	cmd.Flags().Bool("json", false, "print the group's status as JSON")
	return cmd
}
