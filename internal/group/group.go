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
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/internal/home"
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

var validName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_$#.-]{0,63}$`)

// Named returns the group with a name, in any letter case. It need not exist.
func Named(h home.Home, name string) (Group, error) {
	if !validName.MatchString(name) {
		return Group{}, fmt.Errorf("%.80q is no group name: use up to 64 letters, digits and underscores", name)
	}
	return Group{Home: h, Name: strings.ToLower(name)}, nil
}

// String returns the name as GGSCI shows it.
func (g Group) String() string { return strings.ToUpper(g.Name) }

// List returns the home's groups whose names match a pattern with * and ?, in
// order of name. A group exists once it has a parameter file, or was added.
func List(h home.Home, pattern string) ([]Group, error) {
	var groups []Group
	for dir, suffix := range map[string]string{"dirprm": ".prm", "dirchk": ".group"} {
		entries, err := os.ReadDir(h.Path(dir))
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
		for _, e := range entries {
			name, ok := strings.CutSuffix(strings.ToLower(e.Name()), suffix)
			matches, _ := path.Match(strings.ToLower(pattern), name)
			if g, err := Named(h, name); ok && matches && err == nil && name != "mgr" {
				groups = append(groups, g)
			}
		}
	}
	slices.SortFunc(groups, func(a, b Group) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(groups), nil
}

func (g Group) definitionPath() string { return g.Home.Path("dirchk/" + g.Name + ".group") }
func (g Group) statusPath() string     { return g.Home.Path("dirchk/" + g.Name + ".status") }
func (g Group) statsPath() string      { return g.Home.Path("dirchk/" + g.Name + ".stats") }
func (g Group) startPath() string      { return g.Home.Path("dirpcs/" + g.Name + ".start") }
func (g Group) seatPath() string       { return g.Home.Path("dirpcs/" + g.Name + ".lock") }
func (g Group) socketPath() string     { return g.Home.Path("dirpcs/" + g.Name + ".sock") }

// OutputPath is the file that takes the standard error of a process that Spawn started.
func (g Group) OutputPath() string { return g.Home.Path("dirrpt/" + g.Name + ".out") }
