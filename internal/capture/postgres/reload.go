package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/internal/statefile"
	"github.com/cairn-cdc/cairn/trail"
)

// ReloadMode says what a reload does with a table's rows.
type ReloadMode uint8

// The modes.
const (
	// ReplaceRows truncates the table on the target and loads it again.
	ReplaceRows ReloadMode = iota
	// KeepRows takes the table as it now is, trusting that the target has the same rows.
	KeepRows
)

// request is a reload that waits, as a file beside the trail, until its result is durable.
type request struct {
	Tables []trail.Name
	Mode   ReloadMode

	path string
}

const requestInfix = ".reload-"

// Reload asks an Extract, running or not, to take up the matching tables afresh. It returns their names.
func Reload(ctx context.Context, cfg Config, patterns []param.Pattern, mode ReloadMode) ([]trail.Name, error) {
	rec, err := readRecord(cfg.Trail)
	if err != nil {
		return nil, err
	}
	if rec.Current == nil {
		return nil, fmt.Errorf("%s has not started yet; put INITIALLOAD in its parameters to have it load its tables", cfg.Group)
	}
	return using(ctx, cfg.Source, func(db *database) (names []trail.Name, err error) {
		v, err := db.survey(ctx, "", selection{cfg.Params, db.name}.scope)
		if err != nil {
			return nil, err
		}
		var known []trail.Name
		for _, t := range v.sorted() {
			known = append(known, t.name)
		}
		for _, c := range rec.Current.sorted() {
			if !slices.Contains(known, c.Name) {
				known = append(known, c.Name)
			}
		}
		for _, p := range patterns {
			if !slices.ContainsFunc(known, p.Match) {
				return nil, fmt.Errorf("%s captures no table %s", cfg.Group, p)
			}
		}
		names = slices.DeleteFunc(known, func(n trail.Name) bool {
			return !slices.ContainsFunc(patterns, func(p param.Pattern) bool { return p.Match(n) })
		})
		return names, statefile.Write(cfg.Trail+requestInfix+rand.Text(), request{Tables: names, Mode: mode})
	})
}

// ReloadAll makes a stopped Extract's next start take a new slot and load every table again.
func ReloadAll(cfg Config) error {
	w, err := cfg.lockTrail()
	if err != nil {
		return fmt.Errorf("stop %s first: %w", cfg.Group, err)
	}
	defer w.Close()
	rec, err := readRecord(cfg.Trail)
	if err != nil && !errors.Is(err, statefile.ErrDamaged) {
		return err
	}
	if rec.Group != "" && rec.Group != cfg.Group && !rec.Deleted {
		return fmt.Errorf("trail %s belongs to Extract %s", cfg.Trail, rec.Group)
	}
	afresh := record{Group: cfg.Group, Slot: rec.Slot, Token: rec.Token, Afresh: true}
	return errors.Join(clearRequests(cfg.Trail), afresh.write(cfg.Trail))
}

func requestPaths(prefix string) (paths []string, err error) {
	dir, err := os.Open(filepath.Dir(prefix))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if strings.HasPrefix(name, filepath.Base(prefix)+requestInfix) {
			paths = append(paths, filepath.Join(dir.Name(), name))
		}
	}
	return paths, err
}

func readRequests(prefix string) ([]request, error) {
	paths, err := requestPaths(prefix)
	requests := make([]request, len(paths))
	for i := 0; i < len(paths) && err == nil; i++ {
		requests[i], err = statefile.Read[request](paths[i])
		requests[i].path = paths[i]
	}
	if err != nil {
		return nil, fmt.Errorf("look for reload requests: %w", err)
	}
	return requests, nil
}

func clearRequests(prefix string) error {
	paths, err := requestPaths(prefix)
	for _, path := range paths {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}

// asked says whether a request of a mode names a table, as the trail or the newest survey calls it.
func (s *session) asked(mode ReloadMode, oid uint32) bool {
	return slices.ContainsFunc(s.requests, func(r request) bool { return r.Mode == mode && s.names(r, oid) })
}

func (s *session) names(r request, oid uint32) bool {
	c, n := s.state.Tables[oid], s.survey.nodes[oid]
	return c != nil && slices.Contains(r.Tables, c.Name) || n != nil && slices.Contains(r.Tables, n.name)
}

func (s *session) requested(c *captured) bool {
	return s.asked(ReplaceRows, c.OID) || s.asked(KeepRows, c.OID)
}

// reloads returns the ReplaceRows requests.
func (s *session) reloads() []request {
	return slices.DeleteFunc(slices.Clone(s.requests), func(r request) bool { return r.Mode != ReplaceRows })
}

// fulfil removes requests whose result is in the trail and the side file.
func (s *session) fulfil(requests []request) error {
	for _, r := range requests {
		if err := os.Remove(r.path); err != nil && !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("remove a reload request: %w", err)
		}
		s.requests = slices.DeleteFunc(slices.Clone(s.requests), func(other request) bool { return other.path == r.path })
	}
	return nil
}

// acceptTables carries out the KeepRows requests.
func (s *session) acceptTables(ctx context.Context) error {
	for _, r := range s.requests {
		if r.Mode != KeepRows || s.due != nil && s.due.snapshot != nil {
			continue
		}
		tables := s.named(r)
		var faults []string
		for _, t := range tables {
			faults = append(faults, t.faults(s.db)...)
		}
		if err := refuseAll(faults); err != nil {
			return err
		}
		if err := s.survey.publication.publish(ctx, s.db, tables); err != nil {
			return busyIfContended(err)
		}
		if err := s.survey.publication.read(ctx, s.db, s.slot); err != nil {
			return fmt.Errorf("look at publication %s: %w", s.slot, err)
		}
		if err := s.accept(r, tables); err != nil {
			return err
		}
	}
	return nil
}

// named returns the selected tables that a request is about.
func (s *session) named(r request) []*table {
	return slices.DeleteFunc(s.survey.sorted(), func(t *table) bool {
		return !s.names(r, t.oid) || !s.selection.selects(t.name)
	})
}

func (s *session) accept(r request, tables []*table) error {
	for _, c := range s.state.sorted() {
		n := s.survey.nodes[c.OID]
		if !s.names(r, c.OID) || n == nil || slices.Contains(tables, s.survey.tables[c.OID]) {
			continue
		}
		// It is now a partition, which its rows come along with, or has a name that is not selected.
		s.state.forget(c)
		if parent := s.state.Tables[n.root.oid]; parent != nil {
			parent.Leaves[n.oid] = leafOf(n)
			parent.Entries = s.survey.publication.entriesOf(s.survey.tables[parent.OID])
		}
	}
	for _, t := range tables {
		if c := s.state.Tables[t.oid]; c != nil {
			s.state.retain(s.survey, c, t)
		} else {
			s.state.admit(s.survey, t)
		}
		s.Log.Info("going on with a table as it is", zap.Stringer("table", t.name))
	}
	s.unbind()
	s.out.dirty, s.due = true, nil // an appointment's survey would be older than the state
	if err := s.out.heartbeat(mark{resume: s.position}, s.clock.complete); err != nil {
		return err
	}
	return s.fulfil([]request{r})
}
