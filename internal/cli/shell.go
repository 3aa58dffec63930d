package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/cairn-cdc/cairn/internal/shell"
)

func newShellCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "shell",
		Short: "Take GGSCI's commands, from a terminal or standard input",
		Long: `Reads lines such as INFO ALL and STOP REPLICAT rep1; HELP lists them. A script
goes on after a line fails, and then ends with a status other than 0.`,
		Example: `  cairn shell
  echo 'STATS REPLICAT rep1, LATEST' | cairn shell`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			sh := &shell.Shell{Home: a.home(), Out: cmd.OutOrStdout(), Err: cmd.ErrOrStderr()}
			for _, sibling := range cmd.Root().Commands() {
				if sibling != cmd {
					sh.Commands = append(sh.Commands, sibling.Name())
				}
			}
			sh.Run = func(ctx context.Context, args []string) error {
				defer keepEnvironment()()
				return invoke(ctx, newRoot(&app{homeFlag: string(sh.Home)}), args)
			}
			if term.IsTerminal(int(os.Stdin.Fd())) {
				return sh.Interact(cmd.Context(), os.Stdin)
			}
			failures := sh.Script(cmd.Context(), os.Stdin)
			if failures == nil {
				return nil
			}
			summary := errors.New("not every line succeeded")
			if _, ok := errors.AsType[setupError](failures); ok || shell.Misused(failures) {
				return setupError{summary}
			}
			return summary
		},
	}
}
