package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/trail"
)

// trailCheck is the result of trail verify. The counts go up to the first error.
type trailCheck struct {
	OK           bool      `json:"ok"`
	ID           trail.ID  `json:"id"`
	Files        int       `json:"files"`
	Transactions int64     `json:"transactions"`
	Changes      int64     `json:"changes"`
	FirstCSN     trail.CSN `json:"first_csn"`
	LastCSN      trail.CSN `json:"last_csn"`
	// End is just past the last whole transaction, and TailBytes follow it.
	End       trail.Position `json:"end"`
	TailBytes int64          `json:"tail_bytes"`
	// MissingBytes were once at the end of the newest file.
	MissingBytes int64  `json:"missing_bytes"`
	Error        string `json:"error,omitempty"`
}

func newTrailVerifyCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "verify PREFIX|FILE",
		Short: "Check every record of a trail",
		Long: "Read a whole trail, and fail with the position of the first damage or missing file.\n" +
			"An unfinished transaction at the end is reported, but is no damage.",
		Example: "  cairn trail verify dirdat/aa",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			t, files, err := a.existingTrail(args[0])
			if err != nil {
				return err
			}
			check := trailCheck{Files: len(files), End: trail.Position{Seqno: files[0].Seqno}}
			if err = check.read(cmd.Context(), t); err != nil {
				check.Error = err.Error()
			} else {
				check.OK, check.TailBytes = true, trailTail(files, check.End)
				check.MissingBytes = trail.Shortfall(files[len(files)-1].Path)
			}
			if asJSON {
				return errors.Join(err, printJSON(cmd.OutOrStdout(), check))
			}
			check.print(cmd.OutOrStdout())
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

func (c *trailCheck) read(ctx context.Context, t trail.Trail) error {
	group.PaceForScan()
	cursor, err := t.Open(c.End)
	if err != nil {
		return err
	}
	defer cursor.Close()
	var (
		rec     trail.Record
		changes int64
	)
	for c.ID = cursor.ID(); ctx.Err() == nil; {
		switch err := cursor.Next(&rec); {
		case errors.Is(err, trail.ErrEnd):
			return trail.LostEnd(cursor)
		case err != nil:
			return err
		case rec.Table != nil:
			changes++
			continue
		case rec.Op == trail.OpCommit:
			if c.Transactions++; c.Transactions == 1 {
				c.FirstCSN = rec.Txn.CSN
			}
			c.Changes, c.LastCSN = changes, rec.Txn.CSN
		}
		c.End = cursor.Position()
	}
	return errors.New("interrupted")
}

// trailTail returns how many bytes follow a position, or 0 if it is the start of a trail with no records.
func trailTail(files []trail.File, end trail.Position) (bytes int64) {
	if end.RBA == 0 {
		return 0
	}
	for _, f := range files {
		if f.Seqno >= end.Seqno {
			bytes += f.Size
		}
	}
	return max(0, bytes-end.RBA)
}

func (c *trailCheck) print(w io.Writer) {
	verdict := "Intact:"
	if !c.OK {
		verdict = "Before the error:"
	}
	fmt.Fprintf(w, "%s %s with %s", verdict, counted(c.Transactions, "transaction"), counted(c.Changes, "change"))
	if c.LastCSN != "" {
		fmt.Fprintf(w, ", CSN %s to %s", c.FirstCSN, c.LastCSN)
	}
	fmt.Fprintf(w, ", ending at %s (%s).\n", c.End, counted(c.Files, "file"))
	if c.TailBytes > 0 {
		fmt.Fprintf(w, "A tail of %s holds no whole transaction: it is torn, or still being written.\n", counted(c.TailBytes, "byte"))
	}
	if c.MissingBytes > 0 {
		fmt.Fprintf(w, "The newest file lacks its last %s: it was cut, or is still being copied.\n", counted(c.MissingBytes, "byte"))
	}
}
