package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/capture"
	"github.com/cairn-cdc/cairn/trail"
)

func newTrailCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "trail", Short: "Fill, show and check trails"}
	cmd.AddCommand(newTrailImportCommand(a), newTrailDumpCommand(a), newTrailVerifyCommand(a))
	return cmd
}

// existingTrail finds the trail with a prefix, or else the single file with that path.
func (a *app) existingTrail(path string) (trail.Trail, []trail.File, error) {
	path = a.home().Path(path)
	t := capture.Open(path)
	files, err := t.Files()
	if info, statErr := os.Stat(path); err == nil && len(files) == 0 && statErr == nil && info.Mode().IsRegular() {
		t = capture.OpenFile(path)
		files, err = t.Files()
	}
	if err == nil && len(files) == 0 {
		_, err = t.End()
		err = cmp.Or(err, fmt.Errorf("there is no trail %s: no file is named like %s", path, trail.Layout{Path: path}.FilePath(0)))
	}
	return t, files, err
}

// counted spells a number of things, such as "1 file" or "2 files".
func counted[N int | int64](n N, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}
