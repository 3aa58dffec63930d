package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/manager"
)

func newStopCommand(a *app) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "stop GROUP",
		Short: "Stop groups, and wait until they have stopped",
		Long: `Stop groups at the end of their transactions. One that is still open after
10 seconds is rolled back, and the next start does it again. No supervisor
restarts a group that was stopped this way.`,
		Example: `  cairn stop rep1
  cairn stop '*'
  cairn stop rep1 --force`,
	}
	cmd.Flags().BoolVar(&force, "force", false, "roll the open transaction back at once")
	return forGroupsAtOnce(a, cmd, func(cmd *cobra.Command, w io.Writer, g group.Group) (group.Status, error) {
		if force {
			return forceStopGroup(cmd, w, g)
		}
		return stopGroup(cmd, w, g)
	})
}

func stopGroup(cmd *cobra.Command, w io.Writer, g group.Group) (group.Status, error) {
	return stopBy(cmd.Context(), w, g, g.RequestStop)
}

func forceStopGroup(cmd *cobra.Command, w io.Writer, g group.Group) (group.Status, error) {
	return stopBy(cmd.Context(), w, g, g.ForceStop)
}

type stopRequest func(context.Context) (group.Status, error)

func stopBy(ctx context.Context, w io.Writer, g group.Group, ask stopRequest) (group.Status, error) {
	s, err := ask(ctx)
	for tries := 0; errors.Is(err, group.ErrNotRunning) && tries < 10; tries++ {
		if err = manager.Hold(ctx, g); err == nil {
			fmt.Fprintf(w, "%s is already stopped.\n", title(g))
			return g.Status(ctx)
		}
		if errors.Is(err, group.ErrRunning) { // it started just now
			time.Sleep(20 * time.Millisecond)
			s, err = ask(ctx)
		}
	}
	if err != nil {
		return s, fmt.Errorf("%w; if the process hangs, 'cairn kill %s' is safe", err, g.Name)
	}
	sending(w, "STOP", g)
	if s.Kind == group.Replicat && s.Substate == group.Processing {
		fmt.Fprintln(w, group.PendingStop(s.Pending))
	}
	if s, err = g.AwaitEnd(ctx, s.PID); err != nil {
		return s, err
	}
	fmt.Fprintf(w, "Request processed.\n%s is %s: %s\n", title(g), s.Label(), s.Message)
	return g.Status(ctx)
}

func newKillCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kill GROUP",
		Short: "End the processes of groups at once",
		Long: `End a group's process with SIGKILL. Nothing is lost or applied twice, but the
group counts as ABORTED, so a supervisor may restart it. Prefer 'cairn stop'.`,
		Example: "  cairn kill rep1",
	}
	return forGroups(a, cmd, func(cmd *cobra.Command, w io.Writer, g group.Group) (group.Status, error) {
		pid, err := g.Kill(cmd.Context())
		if err != nil {
			return group.Status{}, err
		}
		fmt.Fprintf(w, "Killed process (%d) for %s\n", pid, title(g))
		return g.Status(cmd.Context())
	})
}
