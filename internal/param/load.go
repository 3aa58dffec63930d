package param

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/timetext"
)

// ManagerName is the name under which Load finds the manager's file.
const ManagerName = "mgr"

const (
	folder    = "dirprm"
	extension = ".prm"
)

// Load reads the parameters of a group, or of a file if the argument is a path.
//
// If the file has faults, the error is Problems, and the File holds what could
// be understood, for a check to go on with. If there is no such file, the error
// wraps fs.ErrNotExist. Load asks for no login or trail: see File.Complete.
func Load(h home.Home, groupOrFile string) (*File, error) {
	path, err := Find(h, groupOrFile)
	if err != nil {
		return nil, err
	}
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("read parameters: %w", err)
	}
	group := ""
	if path != groupOrFile && isGroupName(groupOrFile) {
		group = groupOrFile
	}
	return parse(h, path, group, text)
}

// Parse is Load for text that is already in hand. The path names it in problems.
func Parse(h home.Home, path, text string) (*File, error) { return parse(h, path, "", text) }

// Find returns the path of a group's file, whatever its letter case. An
// argument that is no group's name is a path, from the current folder or else
// from the home.
func Find(h home.Home, groupOrFile string) (string, error) {
	if !isGroupName(groupOrFile) {
		for _, path := range []string{groupOrFile, h.Path(groupOrFile), h.Path(filepath.Join(folder, groupOrFile))} {
			if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
				return path, nil
			}
		}
		return "", fmt.Errorf("parameter file %s: %w", groupOrFile, fs.ErrNotExist)
	}
	names, err := fileNames(h)
	if err != nil {
		return "", err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.EqualFold(name, groupOrFile+extension) })
	switch len(names) {
	case 0:
		return "", missingGroup(h, groupOrFile)
	case 1:
		return h.Path(filepath.Join(folder, names[0])), nil
	default:
		return "", fmt.Errorf("group names ignore case, and %s has both %s and %s; remove one", h.Path(folder), names[0], names[1])
	}
}

func missingGroup(h home.Home, group string) error {
	want := h.Path(filepath.Join(folder, strings.ToLower(group)+extension))
	err := fmt.Errorf("no group %s: %s: %w", group, want, fs.ErrNotExist)
	known, _ := List(h) // only for the suggestion
	if hint := Suggest(group, known); hint != "" {
		return fmt.Errorf("%w; %s", err, hint)
	}
	return err
}

// List returns the groups that have a file in dirprm, sorted and in lower
// case. The manager and GoldenGate's own agents are not among them.
func List(h home.Home) ([]string, error) {
	names, err := fileNames(h)
	var groups []string
	for _, name := range names {
		group, ok := strings.CutSuffix(strings.ToLower(name), extension)
		if ok && isGroupName(group) && group != ManagerName && group != "jagent" {
			groups = append(groups, group)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups), err
}

func fileNames(h home.Home) ([]string, error) {
	entries, err := os.ReadDir(h.Path(folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list parameter files: %w", err)
	}
	var names []string
	for _, e := range entries {
		if !e.IsDir() {
			names = append(names, e.Name())
		}
	}
	return names, nil
}

// maxGroupName keeps the paths and database objects that are named after a group within their limits.
const maxGroupName = 48

func isGroupName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-$#"
	return name != "" && len(name) <= maxGroupName && name[0] != '-' && strings.Trim(name, allowed) == ""
}

// SetEnv obeys the SETENV lines in this process.
func (f *File) SetEnv() error {
	for _, v := range f.Env {
		if err := os.Setenv(v.Name, string(v.Value)); err != nil {
			return fmt.Errorf("%s: SETENV %s: %w", v.Pos.Origin(), v.Name, err)
		}
	}
	timetext.SetLocal(f.zone)
	return nil
}

// Complete returns Problems if the file lacks what a group needs in order to
// run, its trail apart, which `cairn add` may have given.
func (f *File) Complete() error {
	var ps Problems
	lacks := func(message, suggestion string) { ps = append(ps, Problem{Pos{File: f.Path}, message, suggestion}) }
	hasLogin := f.Login.Database.Given() || f.Login.User.Given() || f.Login.Alias.Given()
	switch {
	case f.Replicat != nil:
		if !hasLogin {
			lacks("no target database is named", "add TARGETDB 'postgres://user@host/database', or USERIDALIAS")
		}
		if len(f.Replicat.Maps)+len(f.Replicat.Procedures) == 0 {
			lacks("there is no MAP, so every change would be passed over", "add one, such as MAP public.*, TARGET public.*;")
		}
	case f.Extract != nil && f.Extract.Kafka == nil:
		if !hasLogin {
			lacks("no source is named", "add SOURCEDB 'postgres://user@host/database', or SOURCEKAFKA")
		}
		if len(f.Extract.Tables) == 0 {
			lacks("there is no TABLE, so nothing would be captured", "add one, such as TABLE public.*;")
		}
	}
	if f.Login.Encrypted.Line != 0 {
		ps = append(ps, Problem{f.Login.Encrypted, encryptedPassword, useAlias})
	}
	if ps == nil {
		return nil
	}
	return ps
}

const (
	encryptedPassword = "cairn cannot decrypt a password made with ENCRYPTKEY"
	useAlias          = "put the password in the credentials file and use USERIDALIAS"
)
