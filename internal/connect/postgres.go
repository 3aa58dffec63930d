package connect

import (
	"errors"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cairn-cdc/cairn/apply"
)

// postgresConfig reads the address together with the PG* variables and .pgpass.
func (a address) postgresConfig() (*pgx.ConnConfig, error) {
	text, err := a.connString()
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(text)
	if err != nil {
		return nil, apply.Setupf("the PostgreSQL connection settings cannot be used: %s", reason(err))
	}
	if a.password != "" {
		config.Password = a.password
	}
	return config, nil
}

// connString has the user in it, because .pgpass is searched while it is parsed.
func (a address) connString() (string, error) {
	scheme, rest, isURL := strings.Cut(a.url, "://")
	if !isURL || strings.Contains(scheme, "=") {
		text := a.url
		if text != "" && !strings.Contains(text, "=") {
			text = setting("dbname", text)
		}
		if a.user != "" {
			text += " " + setting("user", a.user)
		}
		return text, nil
	}
	// Past a bare / or @, the rest of a password would be taken for the host or the database, and be shown.
	if i := strings.IndexAny(rest, "@/"); i >= 0 && rest[i] == '@' {
		rest = rest[i+1:]
	}
	place, _, hasQuery := strings.Cut(rest, "?")
	if strings.Contains(place, "@") {
		return "", apply.Setupf("the URL has a stray @; in a user or password, write @ as %%40 and / as %%2F")
	}
	if a.user == "" {
		return a.url, nil
	}
	separator := "?"
	if hasQuery {
		separator = "&"
	}
	return strings.TrimRight(a.url, separator) + separator + "user=" + strings.ReplaceAll(url.QueryEscape(a.user), "+", "%20"), nil
}

func setting(key, value string) string {
	return key + "='" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value) + "'"
}

// reason returns pgx's complaint without the connection string, which pgx
// masks only as far as it could parse it.
func reason(err error) string {
	const malformed = "they are malformed; in a URL, percent-encode any of @ / : ? & % and space inside a value"
	parse, ok := errors.AsType[*pgconn.ParseConfigError](err)
	if !ok {
		return malformed
	}
	bare := *parse
	bare.ConnString = ""
	text := strings.TrimPrefix(bare.Error(), "cannot parse ``: ")
	if strings.HasPrefix(text, "failed to parse") {
		return malformed
	}
	return text
}
