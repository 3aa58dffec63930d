// Package group runs one Extract or Replicat, and lets other processes look at
// it and steer it.
//
// A group's status tells the truth whether it runs or not: one that makes no
// progress says what it waits for, and its lag keeps rising. Passing faults
// suspend it, and it recovers by itself; wrong settings end it.
//
// The target holds a Replicat's position and says who owns it. The files in
// the home's dirchk are a copy for display, and lose no data if they are lost.
package group

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/param"
)

// Kind says whether a group fills a trail or applies one.
type Kind string

// The kinds.
const (
	Extract  Kind = "EXTRACT"
	Replicat Kind = "REPLICAT"
)

// Group names a group in a home.
type Group struct {
	Home home.Home
	// Name is in lower case.
	Name string
}

var validName = regexp.MustCompile(`^[\w$#][\w$#-]{0,47}$`)

// Named returns the group with a name, in any letter case. It need not exist.
func Named(h home.Home, name string) (Group, error) {
	if !validName.MatchString(name) || strings.EqualFold(name, param.ManagerName) {
		return Group{}, fmt.Errorf("%.80q is no group name: use up to 48 letters, digits and underscores, other than MGR", name)
	}
	return Group{Home: h, Name: strings.ToLower(name)}, nil
}

// String returns the name as GGSCI shows it.
func (g Group) String() string { return strings.ToUpper(g.Name) }

// List returns the home's groups whose names match a pattern with * and ?, in
// order of name. A group exists once it has a parameter file, or was added.
func List(h home.Home, pattern string) ([]Group, error) {
	names, err := param.List(h)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(h.Path("dirchk"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	for _, e := range entries {
		if name, ok := strings.CutSuffix(e.Name(), ".group"); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	var groups []Group
	for _, name := range slices.Compact(names) {
		if (param.Ident{Name: pattern}).Match(name) {
			groups = append(groups, Group{Home: h, Name: name})
		}
	}
	return groups, nil
}

// Exists returns an error that wraps fs.ErrNotExist if the group has no
// parameter file, was never added and has no process.
func (g Group) Exists() error {
	_, err := param.Find(g.Home, g.Name)
	if _, errAdded := os.Stat(g.definitionPath()); !errors.Is(err, os.ErrNotExist) || errAdded == nil || g.seatTaken() {
		return nil
	}
	return err
}

func (g Group) definitionPath() string { return g.Home.Path("dirchk/" + g.Name + ".group") }
func (g Group) statusPath() string     { return g.Home.Path("dirchk/" + g.Name + ".status") }
func (g Group) statsPath() string      { return g.Home.Path("dirchk/" + g.Name + ".stats") }
func (g Group) startPath() string      { return g.Home.Path("dirpcs/" + g.Name + ".start") }
func (g Group) seatPath() string       { return g.Home.Path("dirpcs/" + g.Name + ".lock") }
func (g Group) socketPath() string     { return g.Home.Path("dirpcs/" + g.Name + ".sock") }

// OutputPath is the file that takes the standard error of a process that Spawn started.
func (g Group) OutputPath() string { return g.Home.Path("dirrpt/" + g.Name + ".out") }
