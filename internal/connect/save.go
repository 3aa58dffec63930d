package connect

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cairn-cdc/cairn/internal/home"
)

// Save stores an alias in the home's credentials file, in place of any of
// that name. It keeps the other aliases and their comments.
func Save(h home.Home, alias string, c Credential) error {
	if strings.Contains(alias+c.User+string(c.Password)+string(c.Database), "\n") {
		return errors.New("the credentials file cannot hold a line break in an alias, user, password or database")
	}
	own := homeStore(h)
	old, err := own.text()
	if err != nil {
		return err
	}
	var text strings.Builder
	replaced := false
	for line := range strings.Lines(old) {
		if name, ok := sectionName(strings.TrimSpace(line)); ok {
			replaced = aliasKey(name) == aliasKey(alias)
		}
		if !replaced {
			text.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	fmt.Fprintf(&text, "[%s]\n", alias)
	for _, field := range [][2]string{{"database", string(c.Database)}, {"user", c.User}, {"password", string(c.Password)}} {
		if field[1] != "" {
			fmt.Fprintf(&text, "%s = \"%s\"\n", field[0], field[1])
		}
	}
	return replace(own.path, text.String())
}

// replace leaves either the old file or the new one, which only its owner can read.
func replace(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".credentials-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.WriteString(text)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
