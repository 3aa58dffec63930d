// Package home says where cairn's files lie.
package home

import (
	"path/filepath"
	"strings"
)

// Home is the folder that holds dirprm, dirdat and dirrpt.
type Home string

// At returns the home in a folder.
func At(dir string) Home {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return Home(dir)
}

// Path resolves a path from a parameter file or a command: a relative one starts at the home.
func (h Home) Path(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(string(h), path)
}

// Report returns the path of a group's report file.
func (h Home) Report(group string) string { return h.Path("dirrpt/" + strings.ToLower(group) + ".rpt") }

// Discards returns the default path of a group's discard file.
func (h Home) Discards(group string) string {
	return h.Path("dirrpt/" + strings.ToLower(group) + ".dsc")
}
