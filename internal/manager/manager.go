// Package manager supervises the groups of a home, as mgr.prm says: it starts
// them, restarts them with back-off, runs them as scheduled jobs, purges the
// trail files that they have read, and watches their lag.
//
// Each group is a process of its own, and outlives the manager. The manager
// learns of a group only through its status, so one that starts anew takes up
// where the last left off. It leaves alone a group that an operator stopped,
// that is in ERROR, or that a systemd unit supervises.
package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"go.uber.org/zap"

	"github.com/cairn-cdc/cairn/internal/control"
	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/logging"
	"github.com/cairn-cdc/cairn/internal/metrics"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/internal/systemd"
)

// DefaultMetricsAddr is where the manager serves metrics unless told otherwise.
const DefaultMetricsAddr = "127.0.0.1:9473"

// ErrRunning says that the home has a manager already.
var ErrRunning = errors.New("the manager is already running")

// Options are those of one run.
type Options struct {
	// MetricsAddr beats mgr.prm's.
	MetricsAddr string
	// Log takes the log's lines, as the manager's report does.
	Log io.Writer
	// Refresh asks for mgr.prm to be read again.
	Refresh <-chan os.Signal
}

type manager struct {
	home     home.Home
	log      *zap.Logger
	info     Info
	settings atomic.Pointer[param.Manager]
	stop     context.CancelFunc
	// changed wakes the supervising loop.
	changed chan struct{}

	mu     sync.Mutex // guards all that follows
	groups map[string]*member
	// stored is the jobs' dates as they are on disk.
	stored map[string]dates
}

// Settings reads mgr.prm. A home without one has a manager that starts nothing by itself.
func Settings(h home.Home) (*param.File, error) {
	if _, err := param.Find(h, param.ManagerName); errors.Is(err, fs.ErrNotExist) {
		return &param.File{Kind: param.KindManager, Manager: &param.Manager{}}, nil
	}
	f, err := param.Load(h, param.ManagerName)
	if err == nil && f.Manager == nil {
		err = fmt.Errorf("%s has the parameters of a group, not of the manager", f.Path)
	}
	return f, err
}

// Run manages a home until ctx ends or Stop is called. The file is what Settings returned.
func Run(ctx context.Context, h home.Home, file *param.File, o Options) error {
	lock, err := takeLock(h)
	if err != nil {
		return err
	}
	defer lock.Close()

	m := &manager{home: h, log: logging.New(o.Log, report(ReportPath(h))), changed: make(chan struct{}, 1)}
	ctx, m.stop = context.WithCancel(ctx)
	defer m.stop()
	m.info = Info{Status: group.Running, PID: os.Getpid(), Started: time.Now()}
	if m.stored, err = readDates(h); err != nil {
		return err
	}
	m.adopt(file)
	if err := m.serveMetrics(ctx, cmp.Or(o.MetricsAddr, file.Manager.MetricsAddr.Value)); err != nil {
		return err
	}
	server, err := control.Serve(socketPath(h), func(r request) (reply, error) {
		if r.Verb == verbRetries {
			return reply{Retries: m.retries()}, nil
		}
		return reply{Info: m.info}, m.answer(ctx, r)
	})
	if err != nil {
		return err
	}
	defer server.Close()
	m.log.Info(fmt.Sprintf("manager started in %s, as process %d", h, m.info.PID))
	systemd.Notify(ctx, m.awaitRound)

	var work sync.WaitGroup
	work.Go(func() { m.supervise(ctx) })
	work.Go(func() { m.doChores(ctx) })
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-o.Refresh:
			_ = m.refresh() // it logs its own outcome
		}
	}
	work.Wait()
	m.log.Info("manager stopped; its groups keep running")
	return nil
}

func lockPath(h home.Home) string   { return h.Path("dirpcs/mgr.lock") }
func socketPath(h home.Home) string { return h.Path("dirpcs/mgr.sock") }

// takeLock waits a moment, since Stop takes the lock too, to see the old manager gone.
func takeLock(h home.Home) (*flock.Flock, error) {
	if err := os.Mkdir(filepath.Dir(lockPath(h)), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	lock, err := awaitLock(context.Background(), h, 500*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%w in %s", ErrRunning, h)
	}
	return lock, err
}

func awaitLock(ctx context.Context, h home.Home, patience time.Duration) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lock := flock.New(lockPath(h))
	_, err := lock.TryLockContext(ctx, 20*time.Millisecond)
	return lock, err
}

// serveMetrics fails if a given address is taken. The default may be another
// home's, and that is no reason to leave this one's groups down.
func (m *manager) serveMetrics(ctx context.Context, given string) error {
	addr, err := metrics.Serve(ctx, cmp.Or(given, DefaultMetricsAddr), metrics.Home(m.home))
	switch {
	case err == nil:
		m.info.MetricsAddr = addr
		m.log.Info("metrics are at http://" + addr + "/metrics")
	case given == "":
		m.log.Warn(err.Error() + "; there are no metrics until METRICSADDR in mgr.prm names a free address")
		return nil
	}
	return err
}

func (m *manager) answer(ctx context.Context, r request) error {
	switch r.Verb {
	case verbInfo:
		return nil
	case verbLaunch:
		return m.launchOnRequest(ctx, r.Group)
	case verbHold:
		return m.holdOnRequest(ctx, r.Group)
	case verbRefresh:
		return m.refresh()
	case verbStop:
		m.stop()
		return nil
	}
	return fmt.Errorf("the manager does not know the request %q", r.Verb)
}

// refresh reads mgr.prm again, and keeps the old settings if the new are bad.
func (m *manager) refresh() error {
	file, err := Settings(m.home)
	if err != nil {
		err = fmt.Errorf("the manager keeps its old parameters: %w", err)
		m.log.Error(err.Error())
		return err
	}
	if file.Manager.MetricsAddr.Value != m.settings.Load().MetricsAddr.Value {
		m.log.Warn("the new METRICSADDR takes effect when the manager is next started")
	}
	m.adopt(file)
	m.log.Info("parameters reloaded")
	return nil
}

// adopt puts settings in force. AUTOSTART is due for the groups that there are now.
func (m *manager) adopt(file *param.File) {
	for _, note := range file.Notes {
		m.log.Info(note.Error())
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.settings.Store(file.Manager)
	m.enrol()
	for _, g := range m.groups {
		if g.alive.IsZero() && g.launched.IsZero() {
			g.boot = m.info.Started.Add(file.Manager.BootDelay.Value)
		}
	}
	for _, schedule := range file.Manager.Schedules {
		if m.groups[schedule.Group] == nil {
			m.log.Warn(fmt.Sprintf("%s: SCHEDULE names %s, and there is no such group yet", schedule.Pos.Origin(), schedule.Group))
		}
	}
	m.wake()
}

func (m *manager) wake() {
	select {
	case m.changed <- struct{}{}:
	default:
	}
}
