package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/capture/jsonin"
	"github.com/cairn-cdc/cairn/trail"
)

// trailImport is one run of trail import.
type trailImport struct {
	*app
	to, format, fileSize string
	json                 bool
	// settings has the values of each of jsonin.Settings.
	settings []*[]string
}

func newTrailImportCommand(a *app) *cobra.Command {
	c := trailImport{app: a}
	cmd := &cobra.Command{
		Use:   "import FILE|- --to PREFIX",
		Short: "Append JSON changes to a trail",
		Long: "Append the transactions in a file, or on standard input, to a trail, which is created if need be.\n" +
			"Only whole transactions are appended. A bad line stops the import, and those before it stay.",
		Example: "  cairn trail import changes.jsonl --to dirdat/aa",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return c.run(cmd, args[0]) },
	}
	formats := jsonin.FormatNames()
	cmd.Flags().StringVar(&c.to, "to", "", "the trail's prefix, such as dirdat/aa")
	cmd.Flags().StringVar(&c.format, "format", formats[0], "the input's format: "+strings.Join(formats, ", "))
	cmd.Flags().StringVar(&c.fileSize, "file-size", humanize.IBytes(trail.DefaultFileSize), "start a new trail file at this size")
	cmd.Flags().BoolVar(&c.json, "json", false, "print the result as JSON")
	for _, s := range jsonin.Settings {
		c.settings = append(c.settings, cmd.Flags().StringArray(s.Name, nil, s.Usage+" ("+strings.Join(s.Formats, ", ")+")"))
	}
	return cmd
}

func (c *trailImport) run(cmd *cobra.Command, source string) error {
	format, err := jsonin.FormatNamed(c.format)
	if err != nil {
		return setupError{err}
	}
	for i, values := range c.settings {
		for _, value := range *values {
			if err := format.Set(jsonin.Settings[i].Name, value); err != nil {
				return setupError{err}
			}
		}
	}
	size, err := humanize.ParseBytes(c.fileSize)
	if err != nil || size == 0 || size > math.MaxInt64 {
		return setupError{fmt.Errorf("--file-size %q is not a size such as 500MB", c.fileSize)}
	}
	prefix := c.home().Path(c.to)
	if info, err := os.Stat(prefix); c.to == "" || strings.HasSuffix(c.to, "/") || err == nil && info.IsDir() {
		return setupError{errors.New("--to needs a trail's prefix: a folder and the start of the files' names, such as dirdat/aa")}
	}
	input, name := cmd.InOrStdin(), "standard input"
	if source != "-" {
		f, err := c.open(source)
		if err != nil {
			return fmt.Errorf("read the input: %w", err)
		}
		defer f.Close()
		input, name = f, f.Name()
	}
	w, err := trail.OpenWriter(prefix, trail.WriterOptions{FileSize: int64(size)})
	if err != nil {
		return err
	}
	result, err := jsonin.Import(cmd.Context(), input, format, w, prefix)
	if closeErr := w.Close(); closeErr != nil {
		return fmt.Errorf("%w. The last transactions may be missing; 'cairn trail verify' shows where the trail ends", closeErr)
	}
	switch {
	case errors.Is(err, context.Canceled):
		cmd.PrintErrf("Stopped; nothing from line %d on was imported.\n", result.ResumeLine)
	case err != nil:
		return fmt.Errorf("%s, %w. %s; the transaction that failed and all after it were left out",
			name, err, c.summary(result.Counts))
	}
	if result.Unmarked > 0 {
		cmd.PrintErrf("Note: the input marks no source transaction for %s, so the target may show states that the source never had.\n",
			counted(result.Unmarked, "change"))
	}
	if c.json {
		return printJSON(cmd.OutOrStdout(), result.Counts)
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), c.summary(result.Counts)+".")
	return err
}

// open looks for a relative file in the current folder, as the shell does, and then in the home.
func (c *trailImport) open(path string) (*os.File, error) {
	f, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		if inHome, homeErr := os.Open(c.home().Path(path)); homeErr == nil {
			return inHome, nil
		}
	}
	return f, err
}

func (c *trailImport) summary(counts jsonin.Counts) string {
	text := fmt.Sprintf("Imported %s with %s into %s",
		counted(counts.Transactions, "transaction"), counted(counts.Changes, "change"), c.to)
	if counts.Repeats > 0 {
		text += fmt.Sprintf(", and skipped %d that it already had", counts.Repeats)
	}
	return text
}
