package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/param"
)

func newParamsCommand(a *app) *cobra.Command {
	var edit, asJSON bool
	cmd := &cobra.Command{
		Use:               "params GROUP",
		Short:             "Print a group's or the manager's parameter file with its secrets masked, or edit it",
		Example:           "  cairn params rep1\n  cairn params mgr --edit",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeGroups,
		RunE: func(cmd *cobra.Command, args []string) error {
			name := strings.ToLower(args[0])
			if _, err := group.Named(a.home(), name); err != nil && !strings.EqualFold(name, param.ManagerName) {
				return setupError{err}
			}
			if edit {
				return editParams(a.home(), name)
			}
			file, err := param.Load(a.home(), name)
			if file == nil { // one with faults is still worth showing
				return setupError{err}
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), groupFile{Group: name, Path: file.Path, Text: file.Text})
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), strings.TrimRight(file.Text, "\r\n"))
			return err
		},
	}
	cmd.Flags().BoolVar(&edit, "edit", false, "open the file in $VISUAL, $EDITOR or vi, and check it afterwards")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.MarkFlagsMutuallyExclusive("edit", "json")
	return cmd
}

func editParams(h home.Home, name string) error {
	path, err := param.Find(h, name)
	if errors.Is(err, fs.ErrNotExist) {
		// Made here so that it is private, whatever password goes into it.
		path = h.Path("dirprm/" + name + ".prm")
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, nil, 0o600))
	}
	if err != nil {
		return err
	}
	editor := exec.Command("/bin/sh", "-c", cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")+` "$1"`, "editor", path)
	editor.Stdin, editor.Stdout, editor.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := editor.Run(); err != nil {
		return fmt.Errorf("edit %s: %w", path, err)
	}
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		return os.Remove(path) // or it would count as a group
	}
	_, err = param.Load(h, name)
	return err
}
