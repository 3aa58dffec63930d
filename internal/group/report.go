package group

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/logging"
	"github.com/cairn-cdc/cairn/internal/mapping"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/internal/stats"
)

// maxReportBytes is the size at which a report rolls over even without REPORTROLLOVER.
const maxReportBytes = 50 << 20

// report is dirrpt/<group>.rpt. It is for people only, so a failure to write it
// stops nothing. It takes no writes while its process lacks the seat.
type report struct {
	path string

	mu   sync.Mutex
	file *os.File
	size int64
	// told holds the routes and remarks that this file has already.
	told map[string]bool

	settings             param.Reporting
	nextStats, nextAging time.Time
	// began is when counting began, and lastCount and lastRecords describe REPORTCOUNT's last line.
	began, lastCount time.Time
	lastRecords      int64
}

// begin ages the last report, and starts a new one.
func (r *report) begin(g Group) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := os.MkdirAll(filepath.Dir(r.path), 0o750); err != nil {
		return err
	}
	if err := logging.Age(r.path); err != nil {
		return err
	}
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if r.file != nil {
		_ = r.file.Close()
	}
	r.file, r.size, r.told = file, 0, map[string]bool{}
	host, _ := os.Hostname() // only people read it
	r.put(banner(fmt.Sprintf("cairn report of group %s, process %d on %s, opened %s",
		g, os.Getpid(), host, time.Now().Format(time.DateTime))))
	return nil
}

func banner(title string) string {
	rule := strings.Repeat("*", 71)
	return fmt.Sprintf("%s\n** %s\n%[1]s\n", rule, title)
}

func (r *report) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file != nil {
		_ = r.file.Close()
		r.file = nil
	}
}

// Write makes the report a sink for the log.
func (r *report) Write(text []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.put(string(text))
	return len(text), nil
}

func (r *report) put(text string) {
	if r.file != nil {
		n, _ := r.file.WriteString(text)
		r.size += int64(n)
	}
}

// note writes a message that is too detailed for the log.
func (r *report) note(message string) { logging.New(r).Info(message) }

// parameters lists the parameter file, with its secrets masked.
func (r *report) parameters(f *param.File) {
	var b strings.Builder
	fmt.Fprintf(&b, "\nParameters from %s:\n\n", logging.Escape(f.Path))
	for line := range strings.Lines(f.Text) {
		fmt.Fprintf(&b, "    %s\n", logging.Escape(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
	}
	fmt.Fprintln(r, b.String())
}

// route says what a MAP has been resolved to, unless the report says so already.
func (r *report) route(route *apply.Route) {
	text := "MAP resolved: " + mapping.Describe(route)
	if r.lacks(text) {
		r.note(text)
	}
}

// lacks reports whether the report has not touched on a topic yet, and notes that it is about to.
func (r *report) lacks(topic string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file == nil || r.told[topic] {
		return false
	}
	r.told[topic] = true
	return true
}

// schedule takes up REPORT, REPORTROLLOVER and REPORTCOUNT.
func (r *report) schedule(settings param.Reporting, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.settings, r.nextStats, r.nextAging = settings, settings.At.Next(now), settings.Rollover.Next(now)
	if r.began.IsZero() {
		r.began, r.lastCount = now, now
	}
}

// due says whether it is time for the statistics, and for a new file.
func (r *report) due(now time.Time) (statistics, aging bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if statistics = !r.nextStats.IsZero() && !now.Before(r.nextStats); statistics {
		r.nextStats = r.settings.At.Next(now)
	}
	if aging = !r.nextAging.IsZero() && !now.Before(r.nextAging) || r.size > maxReportBytes; aging {
		r.nextAging, r.size = r.settings.Rollover.Next(now), 0
	}
	return statistics, aging && r.file != nil
}

// count writes REPORTCOUNT's line if one is due, given how many records the process has committed.
func (r *report) count(records int64, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.settings.Count.Value
	if (c.Records == 0 || records/c.Records == r.lastRecords/c.Records) && (c.Every == 0 || now.Sub(r.lastCount) < c.Every) {
		return
	}
	line := fmt.Sprintf("%d records processed as of %s", records, now.Format(time.DateTime))
	if c.Rate {
		line += fmt.Sprintf(" (rate %.0f,delta %.0f)",
			float64(records)/now.Sub(r.began).Seconds(), float64(records-r.lastRecords)/now.Sub(r.lastCount).Seconds())
	}
	r.put(line + "\n")
	r.lastRecords, r.lastCount = records, now
}

// reportWhenDue writes what the clock asks for.
func (p *process) reportWhenDue(now time.Time) {
	p.report.count(p.snapshot().Records, now)
	statistics, aging := p.report.due(now)
	if statistics || aging {
		p.writeStatistics()
	}
	if !aging {
		return
	}
	if err := p.report.begin(p.Group); err != nil {
		p.log.Warn("cannot roll the report over: " + err.Error())
	} else if pl := p.plan(); pl != nil {
		p.report.parameters(pl.File)
	}
}

// writeStatistics writes the position and the counters to the report.
func (p *process) writeStatistics() {
	s, now := p.snapshot(), time.Now()
	counts := p.count().Snapshot(now)
	var b strings.Builder
	b.WriteString("\n" + banner("Run Time Statistics"))
	verb := "Reading"
	if s.Kind == Extract {
		verb = "Writing"
	}
	if s.Trail != "" {
		fmt.Fprintf(&b, "%s %s, current RBA %s, %s records.\n",
			verb, logging.Escape(s.File()), humanize.Comma(s.RBA), humanize.Comma(s.Records))
	}
	fmt.Fprintf(&b, "Report at %s (activity since %s)\n", now.Format(time.DateTime), p.began.Format(time.DateTime))
	if s.Records == 0 {
		b.WriteString("No records were replicated.\n")
	}
	stats.View{Periods: []stats.Period{stats.Total}}.Write(&b, counts, now)
	fmt.Fprintln(p.report, b.String())
}
