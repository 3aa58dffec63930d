package group

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cairn-cdc/cairn/internal/capture"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/internal/statefile"
	"github.com/cairn-cdc/cairn/trail"
)

// definition is what "cairn add" and "cairn alter" have said about a group.
type definition struct {
	Kind        Kind   `json:"type,omitempty"`
	Description string `json:"description,omitempty"`
	// Trail is as it was typed, so that a home can be moved.
	Trail string `json:"trail,omitempty"`
	// First is where a Replicat starts if the target has no checkpoint for it.
	First Point `json:"first,omitzero"`
}

// Settings are a group's parameter file, together with what "cairn add" has said.
type Settings struct {
	File *param.File
	// TrailPath is absolute. It is a prefix, unless SingleFile is set.
	TrailPath  string
	SingleFile bool
	defined    definition
}

// Trail returns the trail that the group reads or writes.
func (s Settings) Trail() trail.Trail { return openTrail(s.TrailPath, s.SingleFile) }

func openTrail(path string, singleFile bool) trail.Trail {
	if singleFile {
		return namedFile{capture.OpenFile(path), filepath.Base(path)}
	}
	return capture.Open(path)
}

// namedFile is an EXTFILE. Its name is part of its identity, or the checkpoint
// in one file would pass for a position in the next file of the same trail.
type namedFile struct {
	trail.Trail
	name string
}

type namedCursor struct {
	trail.Cursor
	name string
}

func (f namedFile) Open(at trail.Position) (trail.Cursor, error) {
	cursor, err := f.Trail.Open(at)
	if err != nil {
		return nil, err
	}
	return namedCursor{cursor, f.name}, nil
}

func (c namedCursor) ID() trail.ID {
	if c.Cursor.ID() == "" {
		return ""
	}
	return c.Cursor.ID() + trail.ID("/"+c.name)
}

// Kind returns the kind of the group.
func (s Settings) Kind() Kind {
	if s.File == nil || s.defined.Kind != "" {
		return cmp.Or(s.defined.Kind, Replicat)
	}
	return Kind(s.File.Kind.String())
}

// Settings reads all that the group needs in order to run, and sets its SETENV
// variables in this process. With an error it returns what it could understand.
func (g Group) Settings() (Settings, error) {
	s, err := g.readSettings()
	if err != nil {
		return s, err
	}
	return s, s.complete(g)
}

// LoginSettings is Settings for a command that needs the group's database and not its trail.
func (g Group) LoginSettings() (Settings, error) {
	s, err := g.readSettings()
	if err != nil {
		return s, err
	}
	return s, s.prepareLogin()
}

func (s Settings) complete(g Group) error {
	if err := s.prepareLogin(); err != nil {
		return err
	}
	if s.TrailPath == "" {
		return fmt.Errorf("%s names no trail: add a line such as EXTTRAIL dirdat/aa, or run 'cairn alter %s --trail PREFIX'",
			s.File.Path, g.Name)
	}
	return nil
}

func (s Settings) prepareLogin() error {
	if err := s.File.Complete(); err != nil {
		return err
	}
	return s.File.SetEnv()
}

func (g Group) readSettings() (Settings, error) {
	defined, err := statefile.Read[definition](g.definitionPath())
	if err != nil {
		return Settings{}, err
	}
	return g.settingsWith(defined)
}

// disagreement is between a parameter file and "cairn add" or "cairn alter".
type disagreement struct{ error }

func (g Group) settingsWith(defined definition) (Settings, error) {
	s := Settings{defined: defined}
	if defined.Trail != "" {
		s.TrailPath = g.Home.Path(defined.Trail)
	}
	f, err := param.Load(g.Home, g.Name)
	if s.File = f; f == nil {
		return s, err
	}
	named := f.Trail
	if f.Replicat != nil && f.Replicat.ExtFile.Given() {
		named = f.Replicat.ExtFile
		info, err := os.Stat(g.Home.Path(named.Value))
		s.SingleFile = err == nil && info.Mode().IsRegular()
	}
	added := s.TrailPath
	if named.Given() {
		s.TrailPath = g.Home.Path(named.Value)
	}
	switch {
	case err != nil:
		return s, err
	case s.Kind() != Kind(f.Kind.String()), f.Kind == param.KindManager:
		return s, disagreement{fmt.Errorf("%s is added as %s, but %s is for %s", g, s.Kind(), f.Path, f.Kind)}
	case added != "" && added != s.TrailPath:
		return s, disagreement{fmt.Errorf("%s names the trail %s, but the group was given %s; they must agree, "+
			"so edit the file or run 'cairn alter %s --trail %[2]s'", named.Pos.Origin(), named.Value, defined.Trail, g.Name)}
	}
	return s, nil
}

// Kind returns the kind of the group, as far as its files tell.
func (g Group) Kind() Kind {
	s, _ := g.readSettings() // faulty parameters still name their kind
	return s.Kind()
}

// describe fills in what the settings say. Faults in them are for "cairn check" and a start to report.
func (g Group) describe(s *Status) {
	settings, _ := g.readSettings()
	settings.describe(s)
}

func (s Settings) describe(status *Status) {
	status.Kind, status.Description = s.Kind(), s.defined.Description
	if s.TrailPath != "" {
		status.Trail, status.SingleFile = s.TrailPath, s.SingleFile
	}
	if at := s.defined.First.At; at != nil && status.Checkpointed.IsZero() {
		status.Position = *at
	}
}
