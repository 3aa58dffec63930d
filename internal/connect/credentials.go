package connect

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/param"
)

const (
	// credentialsName is the file's name, and its name as a systemd credential.
	credentialsName = "credentials"
	// defaultDomain is the domain that GoldenGate gives an alias without one.
	defaultDomain = "OracleGoldenGate"
	// maxCredentials is the largest credentials file, in bytes.
	maxCredentials = 1 << 20
)

// CredentialsFile returns the path of a home's credentials.
func CredentialsFile(h home.Home) string { return h.Path("dircrd/" + credentialsName) }

// store is a place that may hold a credentials file.
type store struct {
	path string
	// forbidden are the permissions that would let others at it.
	forbidden fs.FileMode
}

func homeStore(h home.Home) store { return store{CredentialsFile(h), 0o077} }

func stores(h home.Home) []store {
	own := homeStore(h)
	if dir := os.Getenv("CREDENTIALS_DIRECTORY"); dir != "" {
		// systemd grants the service its file by an ACL, whose mask shows as a group permission.
		return []store{{filepath.Join(dir, credentialsName), 0o037}, own}
	}
	return []store{own}
}

func lookUp(h home.Home, login param.Login) (Credential, error) {
	name := login.Alias.Value
	if login.Domain != "" {
		name = login.Domain + "/" + name
	}
	var paths []string
	for _, s := range stores(h) {
		aliases, err := s.read()
		if err != nil {
			return Credential{}, credentialsf("%s: USERIDALIAS %s: %v", login.Alias.Pos.Origin(), name, err)
		}
		if c, ok := aliases[aliasKey(name)]; ok {
			return *c, nil
		}
		paths = append(paths, s.path)
	}
	return Credential{}, credentialsf("%s: USERIDALIAS %s is not in %s; add a section [%s] with user = and password = lines, "+
		"and give the file mode 600", login.Alias.Pos.Origin(), name, strings.Join(paths, " or "), name)
}

func aliasKey(name string) string {
	return strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), strings.ToLower(defaultDomain)+"/")
}

// read returns the aliases by key. A file that does not exist has none.
func (s store) read() (map[string]*Credential, error) {
	text, err := s.text()
	if err != nil {
		return nil, err
	}
	aliases, err := parseCredentials(text)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", s.path, err)
	}
	return aliases, nil
}

func (s store) text() (string, error) {
	file, err := os.Open(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a file", s.path)
	case info.Mode()&s.forbidden != 0:
		return "", fmt.Errorf("%s has mode %03o, which lets others at it; run chmod 600 on it", s.path, info.Mode().Perm())
	case info.Size() > maxCredentials:
		return "", fmt.Errorf("%s is larger than %d bytes", s.path, maxCredentials)
	}
	text, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	return string(text), err
}

// parseCredentials's errors start with a line number, and quote nothing, since any line may hold a password.
func parseCredentials(text string) (map[string]*Credential, error) {
	aliases := map[string]*Credential{}
	var current *Credential
	for i, line := range strings.Split(param.LineEnds.Replace(text), "\n") {
		var err error
		line = strings.TrimSpace(line)
		switch name, isSection := sectionName(line); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case isSection:
			key := aliasKey(name)
			if aliases[key] != nil {
				err = errors.New("this alias has a section already")
			}
			current = &Credential{}
			aliases[key] = current
		case current == nil:
			err = errors.New("expected an alias in brackets, such as [target]")
		default:
			err = current.set(line)
		}
		if err != nil {
			return nil, fmt.Errorf("%d: %w", i+1, err)
		}
	}
	return aliases, nil
}

func sectionName(line string) (string, bool) {
	inner, opens := strings.CutPrefix(line, "[")
	name, closes := strings.CutSuffix(inner, "]")
	return name, opens && closes
}

func (c *Credential) set(line string) error {
	key, value, ok := strings.Cut(line, "=")
	fields := map[string]*string{"user": &c.User, "password": (*string)(&c.Password), "database": (*string)(&c.Database)}
	field := fields[strings.ToLower(strings.TrimSpace(key))]
	switch {
	case !ok || field == nil:
		return errors.New("expected user =, password =, database = or an alias in brackets")
	case *field != "":
		return errors.New("this setting is given twice for one alias")
	}
	*field = unquote(strings.TrimSpace(value))
	return nil
}

// unquote takes off one pair of quotes. Nothing inside them is special.
func unquote(value string) string {
	if n := len(value); n >= 2 && value[0] == value[n-1] && (value[0] == '"' || value[0] == '\'') {
		return value[1 : n-1]
	}
	return value
}
