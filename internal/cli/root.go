// Package cli holds cairn's commands, a file each. Results go to standard
// output and logs to standard error. The exit status is 0 when a command is
// done, 1 when it failed, and 2 for wrong usage or an ERROR state.
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/home"
)

// version is cairn's release, which also numbers the packages.
const version = "0.1.0"

// app is what all commands share.
type app struct {
	homeFlag string
}

// home returns the folder that holds the parameter files, trails and reports.
func (a *app) home() home.Home {
	return home.At(cmp.Or(a.homeFlag, os.Getenv("CAIRN_HOME"), "."))
}

// commands makes the top-level commands.
var commands = []func(*app) *cobra.Command{
	// Running groups.
	newRunCommand, newStartCommand, newStopCommand, newKillCommand,
	newAddCommand, newDeleteCommand, newAlterCommand, newSendCommand, newRefreshCommand,

	// Reports.
	newInfoCommand, newStatusCommand, newLagCommand, newStatsCommand, newReportCommand,

	// Parameters.
	newCheckCommand,
	newExplainCommand,
	newParamsCommand,

	// Discards.
	newDiscardsCommand,

	// Trails.
	newTrailCommand,

	// Migration.
	newInitCommand, newReloadCommand, newVerifyCommand, newCutoverCommand,

	// Supervision.
	newManagerCommand, newJobsCommand,
}

func newRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:               "cairn",
		Short:             "Apply a trail of committed changes to a database, exactly once",
		Version:           version,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(*cobra.Command, []string) error { return becomeOwner(a.home()) },
	}
	root.PersistentFlags().StringVar(&a.homeFlag, "home", a.homeFlag,
		"folder with dirprm, dirdat and dirrpt (default $CAIRN_HOME, else the current folder)")
	for _, command := range commands {
		root.AddCommand(command(a))
	}
	root.AddCommand(newShellCommand(a)) // which runs the others, and so cannot be among them
	return root
}

// Main runs a command line and returns its exit status.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return execute(ctx, newRoot(&app{}), args)
}

// execute runs one command, reports its error and returns its exit status.
func execute(ctx context.Context, root *cobra.Command, args []string) int {
	err := invoke(ctx, root, args)
	if err == nil {
		return 0
	}
	root.PrintErrln("cairn:", err)
	if _, ok := errors.AsType[setupError](err); ok {
		return 2
	}
	return 1
}

// invoke runs one command. Wrong usage is a setupError.
func invoke(ctx context.Context, root *cobra.Command, args []string) error {
	started := false
	markStart(root, &started)
	showForms(root)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		return setupError{fmt.Errorf("%w\nRun '%s --help' for usage", err, cmd.CommandPath())}
	}
	return err
}

// markStart tells a command's own errors from those that cobra finds in its arguments.
func markStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	} else if cmd.HasParent() {
		cmd.Args = cobra.NoArgs
		cmd.RunE = func(*cobra.Command, []string) error { return errors.New("a subcommand is needed") }
	}
	for _, sub := range cmd.Commands() {
		markStart(sub, started)
	}
}

// showForms has a command answer too few or too many arguments with its form, in place of cobra's count.
func showForms(cmd *cobra.Command) {
	if validate := cmd.Args; validate != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			err := validate(cmd, args)
			if err != nil && strings.Contains(err.Error(), "arg(s)") {
				return fmt.Errorf("wrong number of arguments; the form is: %s", cmd.UseLine())
			}
			return err
		}
	}
	for _, sub := range cmd.Commands() {
		showForms(sub)
	}
}

// setupError is wrong usage or an ERROR state, and ends cairn with status 2.
type setupError struct{ error }

func (e setupError) Unwrap() error { return e.error }

// printJSON writes a command's result for --json.
func printJSON[T any](w io.Writer, result T) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	if err := enc.Encode(result); err != nil {
		return fmt.Errorf("write the result: %w", err)
	}
	return nil
}
