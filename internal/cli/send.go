package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/stats"
)

// sendRequests are the words that send takes, for help and completion.
var sendRequests = []string{
	"status", "stats", "getlag", "report", "refresh", "stop", "forcestop", "handlecollisions", "nohandlecollisions",
}

func newSendCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send GROUP REQUEST [TABLE]",
		Short: "Send a request to running groups",
		Long: "The requests are " + strings.Join(sendRequests, ", ") + `.

The last two take a source or target table, which may have wildcards, and
otherwise hold for all tables. They last until the process ends. The request
report writes the statistics to the report file.`,
		Example: `  cairn send rep1 status
  cairn send rep1 nohandlecollisions public.orders`,
		Args: cobra.RangeArgs(2, 4),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 1 {
				return sendRequests, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completeGroups(cmd, args, typed)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			naming := 1
			if _, isKind := kindWord(args[0]); isKind && len(args) > 2 {
				naming = 2
			}
			selected, err := a.selectGroups(args[:naming])
			if err != nil {
				return err
			}
			return sendTo(cmd, selected, strings.ToUpper(args[naming]), args[naming+1:])
		},
	}
	cmd.Flags().Bool("json", false, "print JSON: an object for a name, an array for a pattern")
	return cmd
}

func sendTo(cmd *cobra.Command, selected selection, request string, rest []string) error {
	if len(rest) > 1 || len(rest) == 1 && !strings.HasSuffix(request, "HANDLECOLLISIONS") {
		return setupError{fmt.Errorf("the request %q does not take %q", request, rest[len(rest)-1])}
	}
	table := strings.Join(rest, "")
	var act groupAction[group.Status]
	switch request {
	case "STATS":
		return eachGroup(cmd, selected, new(statsFlags).show)
	case "STATUS":
		act = announced(request, groupStatus)
	case "GETLAG":
		act = announced(request, groupLag)
	case "STOP":
		return allGroups(cmd, selected, stopGroup)
	case "FORCESTOP":
		return allGroups(cmd, selected, forceStopGroup)
	case "REPORT":
		act = requesting(request, group.Group.Report)
	case "REFRESH":
		act = requesting(request, group.Group.Refresh)
	case "HANDLECOLLISIONS":
		act = switching(request, table, group.Group.HandleCollisions)
	case "NOHANDLECOLLISIONS":
		act = switching(request, table, group.Group.NoHandleCollisions)
	default:
		return setupError{fmt.Errorf("%q is no request; use one of %s", request, strings.Join(sendRequests, ", "))}
	}
	return eachGroup(cmd, selected, act)
}

func announced(request string, act groupAction[group.Status]) groupAction[group.Status] {
	return func(cmd *cobra.Command, w io.Writer, g group.Group) (group.Status, error) {
		sending(w, request, g)
		return act(cmd, w, g)
	}
}

// requesting makes an action of a request that needs a group's process.
func requesting(request string, ask func(group.Group, context.Context) (group.Status, error)) groupAction[group.Status] {
	return announced(request, func(cmd *cobra.Command, w io.Writer, g group.Group) (group.Status, error) {
		if s, err := ask(g, cmd.Context()); err != nil {
			return s, err
		}
		fmt.Fprintln(w, "Request processed.")
		return g.Status(cmd.Context())
	})
}

type tableRequest func(g group.Group, ctx context.Context, table string) (group.Status, error)

// switching makes an action of a request about a table. A MAP with wildcards
// fits any name, so it points out one that the group has never met.
func switching(request, table string, ask tableRequest) groupAction[group.Status] {
	send := requesting(request, func(g group.Group, ctx context.Context) (group.Status, error) { return ask(g, ctx, table) })
	return func(cmd *cobra.Command, w io.Writer, g group.Group) (group.Status, error) {
		s, err := send(cmd, w, g)
		if err != nil || table == "" {
			return s, err
		}
		named := statsFlags{table: table}
		met := func(t stats.Table) bool { return named.selects(t.Source) || named.selects(t.Target) }
		if counted, err := g.Stats(cmd.Context()); err == nil && !slices.ContainsFunc(counted.Tables, met) {
			cmd.PrintErrf("%s has had no change for a table named %s so far; check the spelling.\n", g, table)
		}
		return s, nil
	}
}

func newRefreshCommand(a *app) *cobra.Command {
	return forGroups(a, &cobra.Command{
		Use:   "refresh GROUP",
		Short: "Have running groups read their parameters again",
		Long: `The new parameters hold from the next transaction on. If they are bad, the group
keeps the old ones. A change of trail, database or DBOPTIONS needs a restart.`,
		Example: "  cairn refresh rep1",
	}, requesting("REFRESH", group.Group.Refresh))
}
