package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cairn-cdc/cairn/internal/pgtest"
)

// serverSettings size both servers for the data. No durability setting is touched.
var serverSettings = pgtest.Settings{
	"shared_buffers": "1GB", "max_wal_size": "16GB", "checkpoint_timeout": "30min",
	"max_replication_slots": "40", "max_locks_per_transaction": "256",
	// The launcher otherwise waits five seconds between workers. That time is not counted.
	"wal_retrieve_retry_interval": "100ms",
}

// lab is the two servers and a folder for cairn's homes.
type lab struct {
	options
	ctx            context.Context
	source, target *pgtest.Cluster
	dir            string
}

func openLab(ctx context.Context, o options) (l *lab, err error) {
	l = &lab{options: o, ctx: ctx}
	if l.cairn, err = filepath.Abs(o.cairn); err != nil {
		return nil, err
	}
	if l.dir, err = os.MkdirTemp("", "cairn-bench-"); err != nil {
		return nil, err
	}
	if l.source, err = pgtest.Launch(serverSettings); err == nil {
		l.target, err = pgtest.Launch(serverSettings)
	}
	var version string
	if err == nil {
		version, err = l.value(l.target.URL("postgres"), "SHOW server_version")
	}
	if err != nil {
		l.close()
		return nil, err
	}
	fmt.Printf("PostgreSQL %s, %d cores, median of %d\n", version, runtime.NumCPU(), o.rounds)
	return l, nil
}

func (l *lab) close() {
	for _, c := range []*pgtest.Cluster{l.source, l.target} {
		if c != nil {
			c.Close()
		}
	}
	os.RemoveAll(l.dir)
}

// exec runs statements on one connection, each in its own transaction.
func (l *lab) exec(url string, statements ...string) error {
	conn, err := pgconn.Connect(l.ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(l.ctx)
	for _, sql := range statements {
		if _, err := pgtest.QueryOn(l.ctx, conn, sql); err != nil {
			return fmt.Errorf("%.80q: %w", sql, err)
		}
	}
	return nil
}

func (l *lab) value(url, sql string) (string, error) {
	rows, err := pgtest.Query(l.ctx, url, sql)
	return strings.Join(rows, "\n"), err
}

// patience is the longest that anything may take.
const patience = 10 * time.Minute

// await polls until each query in turn returns a row, and returns when each did.
func (l *lab) await(url string, queries ...string) ([]time.Time, error) {
	ctx, cancel := context.WithTimeout(l.ctx, patience)
	defer cancel()
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	var times []time.Time
	for len(times) < len(queries) {
		rows, err := pgtest.QueryOn(ctx, conn, queries[len(times)])
		if err != nil {
			return nil, fmt.Errorf("wait for %q: %w", queries[len(times)], err)
		}
		if len(rows) > 0 {
			times = append(times, time.Now())
		} else {
			time.Sleep(5 * time.Millisecond)
		}
	}
	return times, nil
}

// home is a cairn home.
type home struct {
	*lab
	path string
}

func (l *lab) newHome() (home, error) {
	path, err := os.MkdirTemp(l.dir, "home")
	if err != nil {
		return home{}, err
	}
	return home{l, path}, os.Mkdir(filepath.Join(path, "dirprm"), 0o700)
}

func (h home) trail() string { return filepath.Join(h.path, "dirdat", "aa") }

func (h home) writeGroup(name string, lines ...string) error {
	return os.WriteFile(filepath.Join(h.path, "dirprm", name+".prm"), []byte(strings.Join(lines, "\n")+"\n"), 0o600)
}

// process is a running cairn.
type process struct {
	cmd    *exec.Cmd
	output strings.Builder
	began  time.Time
}

// usage is what a finished process took.
type usage struct {
	wall, cpu time.Duration
	// resident is the peak, in megabytes.
	resident int64
}

func (h home) start(args ...string) (*process, error) {
	p := &process{cmd: exec.CommandContext(h.ctx, h.cairn, append([]string{"--home", h.path}, args...)...), began: time.Now()}
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	return p, p.cmd.Start()
}

func (p *process) wait() (usage, error) {
	if err := p.cmd.Wait(); err != nil {
		return usage{}, fmt.Errorf("%s: %w\n%s", p.cmd, err, &p.output)
	}
	state := p.cmd.ProcessState
	u := usage{wall: time.Since(p.began), cpu: state.UserTime() + state.SystemTime()}
	if r, ok := state.SysUsage().(*syscall.Rusage); ok {
		u.resident = r.Maxrss >> 10
	}
	return u, nil
}

func (p *process) stop() error {
	err := p.cmd.Process.Signal(syscall.SIGTERM)
	_, errWait := p.wait()
	return errors.Join(errWait, err)
}

func (h home) run(args ...string) (usage, error) {
	p, err := h.start(args...)
	if err != nil {
		return usage{}, err
	}
	return p.wait()
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
