package manager

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/logging"
	"github.com/cairn-cdc/cairn/internal/param"
)

// choresEvery is how often lag is looked at, and trails too unless mgr.prm says otherwise.
const choresEvery = 5 * time.Second

// chores is the work that reads trails. It runs apart, so that a slow disk delays no restart.
type chores struct {
	*manager
	lags   map[string]*lagWatch
	purges map[string]purgeOutcome
}

type purgeOutcome struct {
	at      time.Time
	problem string
}

func (m *manager) doChores(ctx context.Context) {
	c := chores{m, map[string]*lagWatch{}, map[string]purgeOutcome{}}
	tick := time.Tick(choresEvery)
	for now := time.Now(); ; {
		settings := m.settings.Load()
		c.watchLag(ctx, settings, now)
		c.purgeTrails(ctx, settings, now)
		select {
		case <-ctx.Done():
			return
		case now = <-tick:
		}
	}
}

func (c chores) watchLag(ctx context.Context, settings *param.Manager, now time.Time) {
	if !settings.LagInfo.Given() && !settings.LagCritical.Given() && !settings.LagReport.Given() {
		return
	}
	groups, _ := group.List(c.home, "*") // the supervising loop reports such errors
	for _, g := range groups {
		status, err := g.Status(ctx)
		if err != nil {
			continue
		}
		if c.lags[g.Name] == nil {
			c.lags[g.Name] = &lagWatch{}
		}
		if level, remark := c.lags[g.Name].remark(settings, status, now); remark != "" {
			c.log.Log(level, remark)
		}
	}
}

func (c chores) purgeTrails(ctx context.Context, settings *param.Manager, now time.Time) {
	for prefix, keep := range retentions(c.home, settings) {
		last := c.purges[prefix]
		if now.Sub(last.at) < keep.every-choresEvery/2 { // ticks are not exact
			continue
		}
		removed, err := purge(ctx, c.home, prefix, keep)
		for _, path := range removed {
			c.log.Info("purged " + path)
		}
		outcome := purgeOutcome{at: now}
		if err != nil {
			if outcome.problem = err.Error(); outcome.problem != last.problem {
				c.log.Warn(fmt.Sprintf("the files of %s are kept: %v", prefix, err))
			}
		}
		c.purges[prefix] = outcome
	}
}

// ReportPath returns the path of the manager's log.
func ReportPath(h home.Home) string { return h.Report(param.ManagerName) }

// maxReport is the size at which the manager's log rolls over.
const maxReport = 10 << 20

// report is the path of a log that is opened for each line, so that it can be moved or removed at any time.
type report string

func (r report) Write(line []byte) (int, error) {
	path := string(r)
	if info, err := os.Stat(path); err != nil {
		_ = os.MkdirAll(filepath.Dir(path), 0o750) // the open below tells if this failed
	} else if info.Size() > maxReport {
		_ = logging.Age(path) // or else the file grows
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	return f.Write(line)
}
