package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/group"
)

// groupFile is the result of report and params.
type groupFile struct {
	Group string `json:"group"`
	Path  string `json:"path"`
	Text  string `json:"text"`
}

func newReportCommand(a *app) *cobra.Command {
	return forGroups(a, &cobra.Command{
		Use:   "report GROUP",
		Short: "Print the report files of groups",
		Long: `Print the report of a group's last run: its parameters, resolved maps and keys,
messages and statistics. A running group first adds its present statistics.`,
		Example: "  cairn report rep1 | less",
	}, func(cmd *cobra.Command, w io.Writer, g group.Group) (groupFile, error) {
		if _, err := g.Report(cmd.Context()); err != nil && !errors.Is(err, group.ErrNotRunning) {
			cmd.PrintErrln("cairn:", err)
		}
		path := g.Home.Report(g.Name)
		text, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%s has not run yet, so it has no report", g)
		} else if err == nil {
			_, err = w.Write(text)
		}
		return groupFile{Group: g.Name, Path: path, Text: string(text)}, err
	})
}
