package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/home"
)

// selection is the groups that a command's arguments name: [extract|replicat|er] NAME.
type selection struct {
	home   home.Home
	groups []group.Group
	// many says that the name was a pattern, so that --json gives an array.
	many bool
}

// kindWord reads GGSCI's word for a kind of group. ER, for both, gives the empty kind.
func kindWord(word string) (kind group.Kind, ok bool) {
	switch kind := group.Kind(strings.ToUpper(word)); kind {
	case group.Extract, group.Replicat:
		return kind, true
	default:
		return "", kind == "ER"
	}
}

const managerHint = "; the manager has commands of its own, as in 'cairn manager status'"

// nameHints are for the words that GGSCI takes in place of a group's name.
var nameHints = map[string]string{"all": "; for all groups, write '*'", "mgr": managerHint, "manager": managerHint}

func (a *app) selectGroups(args []string) (selection, error) {
	var kind group.Kind
	if len(args) > 1 {
		var ok bool
		if kind, ok = kindWord(args[0]); !ok {
			return selection{}, setupError{fmt.Errorf("name one group, or a pattern in quotes such as 'rep*', not %q", args)}
		}
	}
	if _, err := os.Stat(string(a.home())); err != nil {
		return selection{}, setupError{fmt.Errorf("find the home: %w", err)}
	}
	name := args[len(args)-1]
	if strings.ContainsAny(name, "*?") {
		groups, err := group.List(a.home(), name)
		groups = slices.DeleteFunc(groups, func(g group.Group) bool { return kind != "" && g.Kind() != kind })
		if err == nil && len(groups) == 0 && name != "*" {
			err = setupError{fmt.Errorf("no group in %s matches %q", a.home(), name)}
		}
		return selection{home: a.home(), groups: groups, many: true}, err
	}
	g, err := group.Named(a.home(), name)
	if err == nil {
		err = g.Exists()
	}
	if err == nil && kind != "" && g.Kind() != kind {
		err = fmt.Errorf("%s is no %s", g, kind)
	}
	if err != nil {
		return selection{}, setupError{fmt.Errorf("%w%s", err, nameHints[strings.ToLower(name)])}
	}
	return selection{home: a.home(), groups: []group.Group{g}}, nil
}

// groupAction is what a command does to each group that it selects. Its result
// is what --json prints, and what it writes to w is the text for people.
type groupAction[T any] func(cmd *cobra.Command, w io.Writer, g group.Group) (T, error)

// forGroups completes a command whose arguments select groups.
func forGroups[T any](a *app, cmd *cobra.Command, act groupAction[T]) *cobra.Command {
	return forSelection(a, cmd, func(cmd *cobra.Command, selected selection) error { return eachGroup(cmd, selected, act) })
}

// forGroupsAtOnce is forGroups for an action that waits for each group's process.
func forGroupsAtOnce[T any](a *app, cmd *cobra.Command, act groupAction[T]) *cobra.Command {
	return forSelection(a, cmd, func(cmd *cobra.Command, selected selection) error { return allGroups(cmd, selected, act) })
}

func forSelection(a *app, cmd *cobra.Command, run func(*cobra.Command, selection) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = cobra.RangeArgs(1, 2), a.completeGroups
	cmd.Flags().Bool("json", false, "print JSON: an object for a name, an array for a pattern")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		selected, err := a.selectGroups(args)
		if err != nil {
			return err
		}
		return run(cmd, selected)
	}
	return cmd
}

func wantsJSON(cmd *cobra.Command) bool {
	wanted, _ := cmd.Flags().GetBool("json")
	return wanted
}

// eachGroup goes on past a group that fails, and returns all the errors.
func eachGroup[T any](cmd *cobra.Command, selected selection, act groupAction[T]) error {
	w := cmd.OutOrStdout()
	if wantsJSON(cmd) {
		w = io.Discard
	}
	if len(selected.groups) == 0 {
		cmd.PrintErrf("No group was found in %s; --home or CAIRN_HOME names another home.\n", selected.home)
	}
	results, errs := []T{}, []error{}
	restoreEnvironment := keepEnvironment()
	for _, g := range selected.groups {
		result, err := act(cmd, w, g)
		restoreEnvironment()
		if err != nil {
			errs = append(errs, asExit(err))
		} else {
			results = append(results, result)
		}
	}
	switch {
	case !wantsJSON(cmd):
	case selected.many:
		errs = append(errs, printJSON(cmd.OutOrStdout(), results))
	case len(results) == 1:
		errs = append(errs, printJSON(cmd.OutOrStdout(), results[0]))
	}
	return errors.Join(errs...)
}

// allGroups is eachGroup with the groups served side by side, so that their waits do not add up.
// What they write still comes in order. The action must not read a group's login, which may set variables.
func allGroups[T any](cmd *cobra.Command, selected selection, act groupAction[T]) error {
	type task struct {
		said   relay
		result T
		err    error
	}
	tasks := map[group.Group]*task{}
	for _, g := range selected.groups {
		t := &task{said: make(relay, relayDepth)}
		tasks[g] = t
		go func() {
			defer close(t.said)
			t.result, t.err = act(cmd, t.said, g)
		}()
	}
	return eachGroup(cmd, selected, func(_ *cobra.Command, w io.Writer, g group.Group) (T, error) {
		t := tasks[g]
		for text := range t.said {
			fmt.Fprint(w, text)
		}
		return t.result, t.err
	})
}

// relayDepth is more than the times that an action writes.
const relayDepth = 16

// relay holds what is written to it until it is read.
type relay chan string

func (r relay) Write(text []byte) (int, error) {
	r <- string(text)
	return len(text), nil
}

// asExit gives exit status 2 to the errors that are, or would be, an ERROR state.
func asExit(err error) error {
	if group.NeedsSetup(err) {
		return setupError{err}
	}
	return err
}

func (a *app) completeGroups(_ *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		if _, isKind := kindWord(args[0]); !isKind || len(args) > 1 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
	}
	groups, _ := group.List(a.home(), typed+"*")
	for _, g := range groups {
		names = append(names, g.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// title names a group as GGSCI does, as in REPLICAT REP1.
func title(g group.Group) string { return fmt.Sprintf("%s %s", g.Kind(), g) }

func sending(w io.Writer, request string, g group.Group) {
	fmt.Fprintf(w, "Sending %s request to %s ...\n", request, title(g))
}

// clock spells a duration as HH:MM:SS. The hours may pass 99.
func clock(d time.Duration) string {
	seconds := int64(max(d, 0) / time.Second)
	return fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
}
