package group

import (
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/capture"
	"github.com/cairn-cdc/cairn/internal/capture/kafka"
	"github.com/cairn-cdc/cairn/internal/capture/postgres"
	"github.com/cairn-cdc/cairn/internal/connect"
)

// extract runs an Extract's sessions, and is their capture.Observer.
type extract struct {
	p       *process
	session *session
	loading bool
}

// Source returns the settings of an Extract from PostgreSQL.
func (g Group) Source(s Settings) (postgres.Config, error) {
	source, err := connect.Source(g.Home, s.File)
	return postgres.Config{Group: g.Name, Source: source, Trail: s.TrailPath, Params: s.File.Extract}, err
}

func (e *extract) run() error {
	err := e.p.inSession(func(s *session) error {
		e.session, e.loading = s, false
		if params := s.plan.File.Extract; params.Kafka != nil {
			return kafka.Run(s.ending, kafka.Config{
				Home: e.p.Home, Trail: s.plan.TrailPath, Params: params, Once: e.p.options.Once, Observer: e,
			})
		}
		cfg, err := e.p.Source(s.plan.Settings)
		if err != nil {
			return setup(err)
		}
		cfg.Once, cfg.Observer, cfg.Log = e.p.options.Once, e, e.p.log
		return postgres.Run(s.ending, cfg)
	})
	if apply.ClassOf(err) == errpolicy.ClassBusy {
		return ownedError{err}
	}
	return err
}

// capturing notes that the session has the trail and its source.
func (e *extract) capturing() {
	if e.p.snapshot().State == Running {
		return
	}
	if err := e.p.own(); err != nil {
		e.p.log.Warn("cannot show this process's status: " + err.Error())
	}
	e.p.resume("capturing to " + e.session.plan.TrailPath)
}

func (e *extract) Synced(s capture.Sync) {
	e.capturing()
	c := apply.Commit{
		Checkpoint:   apply.Checkpoint{Position: s.Position, CSN: s.CSN, Time: s.Time, Heartbeat: true},
		Transactions: s.Transactions,
	}
	for _, t := range s.Tables {
		counts := apply.Counts{Inserts: t.Inserts, Updates: t.Updates, Deletes: t.Deletes, Truncates: t.Truncates}
		c.Tables = append(c.Tables, apply.TableCounts{Source: t.Table, Counts: counts})
		c.Records += t.Inserts + t.Updates + t.Deletes + t.Truncates
	}
	e.p.mu.Lock()
	if s.CSN == "" {
		c.Checkpoint.CSN = e.p.status.CSN
	}
	switch {
	case e.loading:
	case s.Transactions > 0:
		e.p.work(Processing, "capturing transactions", time.Now())
	default:
		e.p.work(Idle, idleMessages[Extract], time.Now())
	}
	e.p.mu.Unlock()
	e.p.committed(c)
}

func (e *extract) Progress(progress capture.Progress) {
	if progress.Starting {
		e.p.enter(Condition{State: Starting, Message: progress.Message})
		return
	}
	if progress.Message != "" {
		e.capturing()
	}
	e.loading = progress.Loading
	e.p.mu.Lock()
	if progress.Message == "" {
		e.p.work(Idle, idleMessages[Extract], time.Now())
	} else {
		e.p.work(Processing, progress.Message, time.Now())
	}
	e.p.mu.Unlock()
	e.p.changed()
}

func (e *extract) Held(bytes int64) {
	e.p.mu.Lock()
	e.p.status.RetainedBytes = bytes
	e.p.mu.Unlock()
	e.p.changed()
}
