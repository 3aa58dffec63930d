package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/manager"
)

func newStartCommand(a *app) *cobra.Command {
	var flags startFlags
	cmd := &cobra.Command{
		Use:   "start GROUP",
		Short: "Start groups in the background",
		Long:  "Start groups in the background. This also forgets their failures, and ends the state BROKEN.",
		Example: `  cairn start rep1
  cairn start 'rep*'
  cairn start rep1 --skip-transaction`,
	}
	flags.define(cmd)
	return forGroupsAtOnce(a, cmd, func(cmd *cobra.Command, w io.Writer, g group.Group) (group.Status, error) {
		options, err := flags.options()
		if err != nil {
			return group.Status{}, err
		}
		s, err := g.Start(cmd.Context(), options, manager.Launcher(w))
		switch {
		case errors.Is(err, group.ErrRunning) && options == (apply.Start{}):
			fmt.Fprintf(w, "%s is already running.\n", title(g))
		case errors.Is(err, group.ErrRunning):
			return s, fmt.Errorf("%w, so the start options have no effect; stop it first", err)
		case err != nil:
			return s, err
		case s.State == group.InError:
			return s, &group.EndError{Group: g, Condition: s.Condition}
		default:
			fmt.Fprintf(w, "%s starting\n", title(g))
			if s.State != group.Running {
				fmt.Fprintf(w, "%s is %s: %s\n", title(g), s.Label(), s.Message)
			}
			if s.Kind == group.Extract && s.Active && s.State != group.Running && s.Checkpointed.IsZero() {
				fmt.Fprintf(w, "A new Extract captures only what commits once it is RUNNING; see 'cairn info %s'.\n", g.Name)
			}
		}
		return g.Status(cmd.Context())
	})
}
