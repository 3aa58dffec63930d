package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

func newDiscardsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "discards", Short: "List, show, replay and drop the changes that a Replicat set aside"}
	cmd.AddCommand(newDiscardsListCommand(a), newDiscardsShowCommand(a), newDiscardsReplayCommand(a), newDiscardsDropCommand(a))
	return cmd
}

// discardsCall is one run of a discards command.
type discardsCall struct {
	cmd       *cobra.Command
	out       io.Writer
	group     group.Group
	list      *group.Discards
	selection apply.Selection
	json      bool
}

// forDiscards gives a command the arguments and flags that select discards.
func forDiscards(a *app, cmd *cobra.Command, run func(*discardsCall) error) *cobra.Command {
	var f discardsFlags
	cmd.Use += " GROUP [ID...]"
	cmd.Args, cmd.ValidArgsFunction = cobra.MinimumNArgs(1), a.completeGroups
	cmd.Flags().StringSliceVar(&f.ids, "id", nil, "select the discards with these `ID`s")
	cmd.Flags().StringArrayVar(&f.tables, "table", nil, "select by source or target table; the `PATTERN` may have wildcards")
	cmd.Flags().StringSliceVar(&f.errors, "error", nil, "select by the latest `ERROR`: 1403, ROW_MISSING or 'SQLSTATE 23505'")
	asJSON := cmd.Flags().Bool("json", false, "write JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// An empty value, as from a shell variable that is not set, must not select everything.
		if cmd.Flags().Changed("id") && len(f.ids) == 0 || cmd.Flags().Changed("error") && len(f.errors) == 0 {
			return setupError{errors.New("--id and --error need a value")}
		}
		selection, err := f.selection(args[1:])
		if err != nil {
			return setupError{err}
		}
		named, err := a.selectGroups(args[:1])
		if err != nil {
			return err
		}
		if named.many {
			return setupError{errors.New("name one group, without wildcards")}
		}
		list, err := named.groups[0].Discards(cmd.Context())
		if err != nil {
			return asExit(err)
		}
		defer list.Close()
		out := bufio.NewWriter(cmd.OutOrStdout())
		err = run(&discardsCall{cmd: cmd, out: out, group: named.groups[0], list: list, selection: selection, json: *asJSON})
		return cmp.Or(asExit(err), out.Flush())
	}
	return cmd
}

type discardsFlags struct{ ids, tables, errors []string }

func (f discardsFlags) selection(ids []string) (s apply.Selection, err error) {
	for _, text := range slices.Concat(f.ids, ids) {
		id, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		if err != nil {
			return s, fmt.Errorf("%q is no discard's id; 'cairn discards list' shows them", text)
		}
		s.IDs = append(s.IDs, id)
	}
	if s.Table, err = tableSelector(f.tables); err != nil {
		return s, fmt.Errorf("--table: %w", err)
	}
	if s.Error, err = errorSelector(f.errors); err != nil {
		return s, fmt.Errorf("--error: %w", err)
	}
	return s, nil
}

func tableSelector(texts []string) (func(string) bool, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	patterns := make([]param.Pattern, len(texts))
	for i, text := range texts {
		var err error
		if patterns[i], err = param.ParsePattern(text); err != nil {
			return nil, err
		}
	}
	return func(spelled string) bool {
		name := trail.Name{Table: spelled}
		if schema, table, ok := strings.Cut(spelled, "."); ok {
			name = trail.Name{Schema: schema, Table: table}
		}
		return slices.ContainsFunc(patterns, func(p param.Pattern) bool { return p.Match(name) })
	}, nil
}

func errorSelector(specs []string) (func(errpolicy.Code) bool, error) {
	if len(specs) == 0 {
		return nil, nil
	}
	rules := make([]errpolicy.Rule, len(specs))
	for i, spec := range specs {
		var err error
		if rules[i], err = errpolicy.ParseSpec(spec); err != nil {
			return nil, err
		}
	}
	return func(code errpolicy.Code) bool {
		return slices.ContainsFunc(rules, func(r errpolicy.Rule) bool { return r.Names(code) })
	}, nil
}

// selected reports whether the command line narrows the discards down.
func (c *discardsCall) selected() bool {
	return c.selection.IDs != nil || c.selection.Table != nil || c.selection.Error != nil
}

// sayNone is the result of a command that found nothing to work on.
func (c *discardsCall) sayNone() {
	if c.selected() {
		fmt.Fprintf(c.out, "%s has no such discards.\n", c.group)
	} else {
		fmt.Fprintf(c.out, "%s has no discards.\n", c.group)
	}
}
