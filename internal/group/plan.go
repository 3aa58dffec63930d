package group

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/cairn-cdc/cairn/internal/connect"
	"github.com/cairn-cdc/cairn/internal/mapping"
	"github.com/cairn-cdc/cairn/internal/param"
)

// plan is what sessions are made from. It never changes: REFRESH and SEND make a new one.
type plan struct {
	Settings
	overrides []mapping.Override
	// mapper is nil for an Extract.
	mapper *mapping.Mapper
}

func (p *process) newPlan(s Settings, overrides []mapping.Override) (_ *plan, err error) {
	pl := &plan{Settings: s, overrides: overrides}
	if r := s.File.Replicat; r != nil {
		options := p.MappingOptions(s)
		options.Overrides, options.Report = overrides, p.report.note
		pl.mapper, err = mapping.New(r, options)
	}
	return pl, err
}

// prepare makes the process's first plan.
func (p *process) prepare() error {
	s, err := p.Settings()
	p.mu.Lock()
	s.describe(&p.status)
	p.mu.Unlock()
	p.log.Info(fmt.Sprintf("%s %s starting", s.Kind(), p.Group), zap.Int("pid", os.Getpid()))
	if s.File != nil {
		p.showParameters(s.File)
	}
	if err != nil {
		return setup(err)
	}
	if s.Kind() == Extract && p.options.Start != noStart {
		return setup(errors.New("the start options are for a Replicat; an Extract goes on from the end of its trail"))
	}
	pl, err := p.newPlan(s, nil)
	if err != nil {
		return setup(err)
	}
	if s.Kind() == Replicat && unwritten(s.Trail()) {
		p.log.Warn(noFileYet(s.TrailPath))
	}
	limitMemory(s.File)
	p.adopt(pl)
	p.trace(Condition{State: Starting, Message: "process started"}.event())
	return nil
}

func (p *process) showParameters(f *param.File) {
	p.report.parameters(f)
	for _, note := range f.Notes {
		p.log.Info(note.Error())
	}
}

// refresh reads the parameters again, and keeps the old ones if the new are bad.
func (p *process) refresh() error {
	err := p.replan(func(old *plan) (*plan, error) {
		s, err := p.readSettings()
		if err != nil {
			return nil, err
		}
		if what := needsRestart(old.Settings, s); what != "" {
			return nil, fmt.Errorf("%s cannot change while the group runs; stop and start it", what)
		}
		if err := s.complete(p.Group); err != nil {
			return nil, err
		}
		pl, err := p.newPlan(s, old.overrides)
		if err == nil {
			p.showParameters(s.File)
		}
		return pl, err
	})
	if err != nil {
		err = fmt.Errorf("the old parameters stay in force: %w", err)
		p.log.Warn(err.Error())
		return err
	}
	p.log.Info("parameters reloaded")
	return nil
}

// needsRestart names a setting that has changed and that ties the process to its trail or its database.
func needsRestart(old, next Settings) string {
	a, b := old.File, next.File
	switch {
	case a.Kind != b.Kind:
		return "the kind of group"
	case old.TrailPath != next.TrailPath:
		return "the trail"
	case loginOf(a) != loginOf(b):
		return "the database and its login"
	case a.Replicat != nil && a.Replicat.CheckpointSchema.Value.Name != b.Replicat.CheckpointSchema.Value.Name:
		return "CHECKPOINTTABLE"
	case a.Replicat != nil && (a.Replicat.FireTriggers.Value != b.Replicat.FireTriggers.Value ||
		a.Replicat.Tag.Value != b.Replicat.Tag.Value):
		return "DBOPTIONS"
	}
	return ""
}

func loginOf(f *param.File) [6]string {
	l := f.Login
	return [...]string{string(l.Database.Value), l.User.Value, l.Service, string(l.Password.Value), l.Alias.Value, l.Domain}
}

// override serves SEND [NO]HANDLECOLLISIONS.
func (p *process) override(r request) error {
	o := mapping.Override{Handle: r.Verb == verbHandle}
	if r.Table != "" {
		var err error
		if o.Tables, err = param.ParsePattern(r.Table); err != nil {
			return err
		}
	}
	return p.replan(func(old *plan) (*plan, error) {
		if old.Kind() != Replicat {
			return nil, errors.New("only a Replicat meets collisions")
		}
		if r.Table != "" && !mayMap(old.File.Replicat, o.Tables) {
			return nil, fmt.Errorf("no MAP of %s names the table %s", p.Group, r.Table)
		}
		kept := slices.DeleteFunc(slices.Clone(old.overrides), func(earlier mapping.Override) bool {
			return r.Table == "" || earlier.Tables.String() == o.Tables.String()
		})
		return p.newPlan(old.Settings, append(kept, o))
	})
}

// mayMap reports false if a table's name is sure to be in no MAP, as a typing slip would make it.
func mayMap(r *param.Replicat, table param.Pattern) bool {
	fits := func(mapped, typed param.Ident) bool {
		return mapped.Name == "" || typed.Name == "" || param.Ident{Name: mapped.Name}.Match(typed.Name)
	}
	names := func(p param.Pattern) bool { return fits(p.Schema, table.Schema) && fits(p.Table, table.Table) }
	return table.Wild() || slices.ContainsFunc(r.Maps, func(m *param.Map) bool { return names(m.Source) || names(m.Target) })
}

// handOver is how long a new plan's sender waits for the old session to end.
const handOver = 5 * time.Second

// replan replaces the plan, and ends the session at its next source commit so that another begins.
func (p *process) replan(change func(old *plan) (*plan, error)) error {
	p.reloading.Lock()
	defer p.reloading.Unlock()
	old := p.plan()
	if old == nil {
		return errors.New("the group is still starting")
	}
	pl, err := change(old)
	if err != nil {
		return err
	}
	if s := p.adopt(pl); s != nil {
		s.end(errReplanned)
		select {
		case <-s.done:
		case <-time.After(handOver):
		}
	}
	return nil
}

// adopt makes a plan the current one, and returns the session that still follows the old one.
func (p *process) adopt(pl *plan) *session {
	p.report.schedule(pl.File.Report, time.Now())
	defer p.changed()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.current, p.status.Overrides = pl, nil
	for _, o := range pl.overrides {
		r := request{Verb: verbNoHandle, Table: o.Tables.String()}
		if o.Handle {
			r.Verb = verbHandle
		}
		p.status.Overrides = append(p.status.Overrides, r.String())
	}
	return p.session
}

// MappingOptions returns what a Mapper needs to know of the group and its target.
func (g Group) MappingOptions(s Settings) mapping.Options {
	target := connect.Identify(g.Home, s.File)
	return mapping.Options{Group: g.Name, Database: target.Name, User: target.User, Server: target.Server}
}
