package migrate

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/connect"
	"github.com/cairn-cdc/cairn/internal/param"
)

// every is the part of a pattern that matches any name.
var every = param.Ident{Name: "*"}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// login is how a parameter file names a database.
type login struct {
	lines string
	// credential, unless it is empty, belongs in the credentials file under alias.
	alias      string
	credential connect.Credential
}

// newLogin keeps the password out of the lines. An address that has one anywhere but after the user is kept out whole.
func newLogin(keyword, alias string, database param.Secret) login {
	l, shown := login{alias: alias}, string(database)
	u, err := url.Parse(shown)
	if err == nil {
		if password, given := u.User.Password(); given {
			l.credential = connect.Credential{User: u.User.Username(), Password: param.Secret(password)}
			u.User = url.User(u.User.Username())
			shown = u.String()
		}
	}
	plain, _ := url.PathUnescape(shown)
	userinfo, _, hasUser := strings.Cut(strings.TrimPrefix(shown[strings.IndexByte(shown, ':')+1:], "//"), "@")
	if err != nil || strings.Contains(strings.ToLower(shown+plain), "password") || hasUser && strings.ContainsAny(userinfo, ":/") {
		l.credential = connect.Credential{Database: database}
	} else {
		l.lines = keyword + " " + quoted(shown) + "\n"
	}
	if l.credential != (connect.Credential{}) {
		l.lines += "USERIDALIAS " + alias + "\n"
	}
	return l
}

func (p *Plan) extractText(source login) string {
	text := fmt.Sprintf("EXTRACT %s\n%sEXTTRAIL %s\n", p.Extract, source.lines, p.trailText())
	if !p.NoInitialLoad {
		text += "INITIALLOAD\n"
	}
	for _, x := range p.Excludes {
		text += fmt.Sprintf("TABLEEXCLUDE %s;\n", x)
	}
	for _, t := range p.Tables {
		text += fmt.Sprintf("TABLE %s;\n", t)
	}
	return text
}

func (p *Plan) replicatText(target login) string {
	text := fmt.Sprintf("REPLICAT %s\n%sEXTTRAIL %s\nDDL INCLUDE MAPPED\n", p.Replicat, target.lines, p.trailText())
	for _, t := range p.Tables {
		to := param.Pattern{Schema: t.Schema, Table: every}
		if schema, flat := p.targetSchema(); flat {
			to.Schema = param.Ident{Name: schema}
		} else if t.Schema.Wild() || t.Schema.Name == "" {
			to.Schema = every
		}
		text += fmt.Sprintf("MAP %s, TARGET %s;\n", t, to)
	}
	return text
}

func (p *Plan) managerText() string {
	return fmt.Sprintf("AUTOSTART ER *\nAUTORESTART ER *\nPURGEOLDEXTRACTS %s, USECHECKPOINTS, MINKEEPDAYS 1\n", p.trailText())
}

var plainPath = regexp.MustCompile(`^\w[\w./]*$`)

func (p *Plan) trailText() string {
	if plainPath.MatchString(p.Trail) {
		return p.Trail
	}
	return quoted(p.Trail)
}

// file is a file to be written.
type file struct{ path, text string }

// write writes the files and the credentials, or none of them if a file is in the way. A manager's file is never in the way.
func (p *Plan) write() (paths []string, err error) {
	source, target := newLogin("SOURCEDB", p.Extract, p.Source), newLogin("TARGETDB", p.Replicat, p.Target)
	groups := [][2]string{{p.Extract, p.extractText(source)}, {p.Replicat, p.replicatText(target)}}
	if _, err := param.Find(p.Home, param.ManagerName); errors.Is(err, fs.ErrNotExist) {
		groups = append(groups, [2]string{param.ManagerName, p.managerText()})
	}
	files := make([]file, len(groups))
	for i, g := range groups {
		if files[i], err = p.place(g[0], g[1]); err != nil {
			return nil, err
		}
	}
	if path := p.missingFile(); path != "" {
		files = append([]file{{path: path}}, files...) // an empty file is an empty database
	}
	for _, f := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(f.path), 0o750), os.WriteFile(f.path, []byte(f.text), 0o640)); err != nil {
			return paths, err
		}
		paths = append(paths, f.path)
	}
	for _, l := range []login{source, target} {
		if l.credential == (connect.Credential{}) {
			continue
		}
		if err := connect.Save(p.Home, l.alias, l.credential); err != nil {
			return paths, err
		}
		paths = append(paths[:len(files)], connect.CredentialsFile(p.Home))
	}
	return paths, nil
}

// place checks a group's text, and finds where it goes.
func (p *Plan) place(group, text string) (file, error) {
	path, err := param.Find(p.Home, group)
	if errors.Is(err, fs.ErrNotExist) {
		path = p.Home.Path("dirprm/" + group + ".prm")
	} else if old, errRead := os.ReadFile(path); err != nil || errRead != nil {
		return file{}, errors.Join(err, errRead)
	} else if string(old) != text && !p.Force {
		return file{}, apply.Setupf("%s exists and says something else; name the groups with --extract, --replicat and --trail, "+
			"or replace it with --force", path)
	}
	_, err = param.Parse(p.Home, path, text)
	return file{path, text}, err
}
