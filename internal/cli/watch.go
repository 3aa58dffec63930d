package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/cairn-cdc/cairn/internal/group"
)

// The terminal's codes for clearing the screen, and the cursor's line.
const (
	clearScreen = "\x1b[H\x1b[2J"
	clearLine   = "\r\x1b[K"
)

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// pace is a status with the speed at which it changes.
type pace struct {
	group.Status
	Rate float64 `json:"records_per_second"`
	// SecondsLeft is nil unless the backlog is empty or shrinking.
	SecondsLeft *float64 `json:"seconds_left"`
	at          time.Time
}

func (p pace) timeLeft() string {
	if p.SecondsLeft == nil {
		return "unknown"
	}
	return clock(time.Duration(*p.SecondsLeft * float64(time.Second)))
}

// paceWindow is the time over which speeds are averaged.
const paceWindow = 10 * time.Second

// meter holds a group's recent statuses.
type meter []pace

func (m *meter) add(s group.Status, now time.Time) pace {
	for len(*m) > 0 && ((*m)[0].PID != s.PID || now.Sub((*m)[0].at) > paceWindow) {
		*m = (*m)[1:]
	}
	p := pace{Status: s, at: now}
	*m = append(*m, p)
	first := (*m)[0]
	elapsed, drained := now.Sub(first.at).Seconds(), first.BacklogBytes-s.BacklogBytes
	if elapsed > 0 {
		p.Rate = max(float64(s.Records+s.Pending-first.Records-first.Pending), 0) / elapsed
	}
	if s.BacklogBytes == 0 || drained > 0 {
		p.SecondsLeft = new(float64(s.BacklogBytes) * elapsed / float64(max(drained, 1)))
	}
	return p
}

// watchGroups serves info --watch.
func watchGroups(cmd *cobra.Command, selected selection) error {
	meters := map[group.Group]*meter{}
	for _, g := range selected.groups {
		meters[g] = new(meter)
	}
	for tick := time.Tick(time.Second); ; {
		var screen bytes.Buffer
		if isTerminal(cmd.OutOrStdout()) {
			screen.WriteString(clearScreen)
		}
		fmt.Fprintln(&screen, time.Now().Format(time.DateTime))
		table := tabwriter.NewWriter(&screen, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "Group\tStatus\tLag\tRate\tBacklog\tTime Left")
		err := eachGroup(cmd, selected, func(cmd *cobra.Command, _ io.Writer, g group.Group) (pace, error) {
			s, err := g.Status(cmd.Context())
			p := meters[g].add(s, time.Now())
			fmt.Fprintf(table, "%s\t%s\t%s\t%s/s\t%s\t%s\n",
				g, stateOf(s), clock(s.Lag()), humanize.Comma(int64(p.Rate)), size(s.BacklogBytes), p.timeLeft())
			return p, err
		})
		if err == nil && !wantsJSON(cmd) {
			_ = table.Flush() // to memory
			_, err = fmt.Fprintln(cmd.OutOrStdout(), screen.String())
		}
		if err != nil {
			return err
		}
		select {
		case <-cmd.Context().Done():
			return nil
		case <-tick:
		}
	}
}

// progressBar keeps a line of progress below the log that is written through it.
type progressBar struct {
	stop    context.CancelFunc
	drawing sync.WaitGroup

	mu       sync.Mutex
	terminal io.Writer
	line     string
}

func showProgress(ctx context.Context, terminal io.Writer, g group.Group) *progressBar {
	b := &progressBar{terminal: terminal}
	ctx, b.stop = context.WithCancel(ctx)
	b.drawing.Go(func() {
		var speeds meter
		first, _ := g.Status(ctx) // with no status there is only no bar
		total := first.BacklogBytes
		for tick := time.Tick(time.Second / 5); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			if s, err := g.Status(ctx); err == nil && s.PID == os.Getpid() {
				total = max(total, s.BacklogBytes)
				b.draw(progressLine(speeds.add(s, time.Now()), total))
			}
		}
	})
	return b
}

func progressLine(p pace, totalBytes int64) string {
	const width = 20
	counts := fmt.Sprintf("%s records, %s/s", humanize.Comma(p.Records+p.Pending), humanize.Comma(int64(p.Rate)))
	if p.State != group.Running || totalBytes == 0 {
		return p.Label() + "  " + counts
	}
	percent := int(100 * (totalBytes - p.BacklogBytes) / totalBytes)
	return fmt.Sprintf("[%-*s] %3d%%  %s, %s left", width, strings.Repeat("=", percent*width/100), percent, counts, p.timeLeft())
}

func (b *progressBar) draw(line string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.line = line
	fmt.Fprint(b.terminal, clearLine, line)
}

func (b *progressBar) Write(log []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, err := fmt.Fprintf(b.terminal, "%s%s%s", clearLine, log, b.line)
	return len(log), err
}

func (b *progressBar) close() {
	b.stop()
	b.drawing.Wait()
	b.draw("")
}
