package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/capture/kafka"
	"github.com/cairn-cdc/cairn/internal/connect"
	"github.com/cairn-cdc/cairn/internal/logging"
	"github.com/cairn-cdc/cairn/internal/mapping"
	"github.com/cairn-cdc/cairn/internal/param"
)

// checkLoginWait is how long a check waits for its database to answer.
const checkLoginWait = 30 * time.Second

// checkResult is what cairn check prints.
type checkResult struct {
	File     string         `json:"file"`
	OK       bool           `json:"ok"`
	Problems param.Problems `json:"problems"`
	Warnings param.Problems `json:"warnings"`
	Notes    param.Problems `json:"notes"`
	// Maps has a line for each MAP and table that was resolved.
	Maps []string `json:"maps"`
}

// paramCheck is one run of cairn check.
type paramCheck struct {
	*app
	offline, asJSON bool
	file            *param.File
	result          checkResult
}

func newCheckCommand(a *app) *cobra.Command {
	c := &paramCheck{app: a}
	cmd := &cobra.Command{
		Use:   "check GROUP|FILE",
		Short: "Report every problem in a parameter file",
		Long: "Report every problem in a parameter file, each with its line. Unless --offline is given, also log in,\n" +
			"resolve each MAP, and report missing tables, columns and privileges, lossy type pairs, keys without\n" +
			"an index, and rules that can never fire. Nothing is written. The exit status is 1 if there are errors;\n" +
			"warnings and notes leave it 0.",
		Example: "  cairn check rep1\n  cairn check /u01/ogg/dirprm/rep1.prm --offline",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return c.run(cmd, args[0]) },
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		names, _ := a.completeGroups(cmd, args, typed)
		return names, cobra.ShellCompDirectiveDefault
	}
	cmd.Flags().BoolVar(&c.offline, "offline", false, "check the text alone, with no database, trail or credentials")
	cmd.Flags().BoolVar(&c.asJSON, "json", false, "print the result as JSON")
	return cmd
}

func (c *paramCheck) run(cmd *cobra.Command, name string) error {
	var err error
	if c.file, err = param.Load(c.home(), name); c.file == nil {
		return setupError{err}
	}
	r := &c.result
	*r = checkResult{File: c.file.Path, Problems: param.Problems{}, Warnings: param.Problems{}, Maps: []string{}}
	r.Notes = append(param.Problems{}, c.file.Notes...)
	c.fail(err)
	online := !c.offline && c.prepare()
	switch {
	case c.file.Replicat != nil:
		checker := mapping.NewChecker(c.file.Replicat)
		if online {
			c.fail(c.resolve(cmd.Context(), checker))
		}
		c.take(checker.Findings())
		if m := c.file.Replicat; c.offline && err == nil && len(m.Maps)+len(m.Procedures) == 0 {
			r.Warnings = append(r.Warnings, param.Problem{File: r.File, Message: "there is no MAP, so it cannot run"})
		}
	case c.file.Extract != nil && c.file.Extract.Kafka != nil:
		if _, err = kafka.Format(c.file.Extract.Kafka); err == nil && online {
			err = kafka.Check(cmd.Context(), kafka.Config{Home: c.home(), Params: c.file.Extract})
		}
		c.fail(err)
	case c.file.Extract != nil && online:
		c.fail(c.reachSource(cmd.Context()))
	}
	r.Problems = mapping.Tidy(r.Problems)
	if r.OK = len(r.Problems) == 0; c.asJSON {
		err = printJSON(cmd.OutOrStdout(), r)
	} else {
		err = r.print(cmd.OutOrStdout())
	}
	if err == nil && !r.OK {
		err = fmt.Errorf("%s has %s", r.File, counted(len(r.Problems), "error"))
	}
	return err
}

// fail adds an error, if there is one, to the problems.
func (c *paramCheck) fail(err error) {
	if problems, ok := errors.AsType[param.Problems](err); ok {
		c.result.Problems = append(c.result.Problems, problems...)
	} else if err != nil {
		c.result.Problems = append(c.result.Problems, param.Problem{File: c.file.Path, Message: err.Error()})
	}
}

func (c *paramCheck) take(found mapping.Findings) {
	r := &c.result
	r.Problems, r.Warnings = append(r.Problems, found.Problems...), append(r.Warnings, found.Warnings...)
	for _, route := range found.Routes {
		r.Maps = append(r.Maps, mapping.Describe(route))
	}
	r.Maps = slices.Compact(r.Maps)
}

// prepare does what a start does ahead of the login, and reports whether there is one to try.
func (c *paramCheck) prepare() bool {
	err := c.file.Complete()
	if len(c.result.Problems) == 0 {
		c.fail(err) // otherwise what is lacking may only have been misspelt
	}
	c.fail(c.file.SetEnv())
	return err == nil
}

func (c *paramCheck) resolve(ctx context.Context, checker *mapping.Checker) error {
	target, err := connect.Target(c.home(), c.file)
	if err != nil {
		return err
	}
	login, cancel := context.WithTimeout(ctx, checkLoginWait)
	defer cancel()
	conn, err := target.Connect(login)
	if err != nil {
		return fmt.Errorf("connect to the target (--offline checks without it): %w", err)
	}
	defer conn.Close()
	checker.AnyNumber = connect.Identify(c.home(), c.file).Oracle
	if err := checker.Resolve(ctx, conn, c.sourceTables(ctx)); err != nil {
		return err
	}
	return checker.TrySQL(ctx, conn, conn)
}

func (c *paramCheck) reachSource(ctx context.Context) error {
	config, err := connect.Source(c.home(), c.file)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, checkLoginWait)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return fmt.Errorf("connect to the source (--offline checks without it): %w", err)
	}
	return conn.Close(ctx)
}

func (r *checkResult) print(w io.Writer) error {
	var lines []string
	add := func(level string, problems param.Problems) {
		for _, p := range problems {
			p.Message = level + ": " + p.Message
			lines = append(lines, p.Error())
		}
	}
	for _, route := range r.Maps {
		lines = append(lines, "MAP "+route)
	}
	add("note", r.Notes)
	add("warning", r.Warnings)
	add("error", r.Problems)
	switch {
	case r.OK && len(r.Warnings) > 0:
		lines = append(lines, r.File+": OK, with "+counted(len(r.Warnings), "warning"))
	case r.OK:
		lines = append(lines, r.File+": OK")
	}
	for _, line := range lines {
		if _, err := fmt.Fprintln(w, logging.Escape(line)); err != nil {
			return fmt.Errorf("write the result: %w", err)
		}
	}
	return nil
}
