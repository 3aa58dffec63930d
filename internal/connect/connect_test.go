package connect

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/param"
)

const credentials = "\ufeff# logins\r\n[Shop]\r\nuser = app\r\nPassword = s3cret #1\r\n\r\n" +
	"[east/shop]\r\nuser=east\r\npassword=' s3cret '\r\ndatabase = postgres://db3/stock\r\n" +
	"[ora]\ruser = gg@orcl\npassword = s3cret\n"

func write(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(path, mode); err != nil {
		t.Fatal(err)
	}
}

// newHome has the credentials above, and nothing of the environment's.
func newHome(t *testing.T) home.Home {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PG") {
			t.Setenv(name, "")
		}
	}
	for _, name := range []string{"ORACLE_SID", "TWO_TASK", "CREDENTIALS_DIRECTORY"} {
		t.Setenv(name, "")
	}
	h := home.At(t.TempDir())
	t.Setenv("PGPASSFILE", h.Path("pgpass"))
	write(t, CredentialsFile(h), credentials, 0o600)
	return h
}

func parse(t *testing.T, h home.Home, text string) *param.File {
	t.Helper()
	f, err := param.Parse(h, "g1.prm", text)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func source(t *testing.T, h home.Home, login string) (string, error) {
	t.Helper()
	c, err := Source(h, parse(t, h, "EXTRACT g1\n"+login))
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s:%s@%s/%s", c.User, c.Password, c.Host, c.Database), nil
}

func TestPostgresLogins(t *testing.T) {
	h := newHome(t)
	t.Setenv("PGHOST", "envhost")
	t.Setenv("PGUSER", "envuser")
	write(t, h.Path("pgpass"), "db1:*:*:url:ofurl\ndb1:*:*:other:ofother\n", 0o600)
	for login, want := range map[string]string{
		"SOURCEDB 'postgres://url:p%40w@db1/shop'":                         "url:p@w@db1/shop",
		"SOURCEDB 'POSTGRESQL://url@db1/shop'":                             "url:ofurl@db1/shop",
		"SOURCEDB 'postgres://url@db1/shop?sslmode=disable', USERID other": "other:ofother@db1/shop",
		"SOURCEDB 'postgres://url:x@db1/shop' USERID me@corp, PASSWORD pw": "me@corp:pw@db1/shop",
		"SOURCEDB 'postgres://db1' USERID me@corp":                         "me@corp:@db1/",
		"SOURCEDB shop": "envuser:@envhost/shop",
		"SOURCEDB 'host=db1 dbname=shop password=a:b' USERID other": "other:a:b@db1/shop",
		"SOURCEDB 'postgres://db1/shop', USERIDALIAS SHOP":          "app:s3cret #1@db1/shop",
		"SOURCEDB shop USERIDALIAS shop DOMAIN OracleGoldenGate":    "app:s3cret #1@envhost/shop",
		"USERIDALIAS shop DOMAIN East":                              "east: s3cret @db3/stock",
	} {
		if got, err := source(t, h, login); got != want {
			t.Errorf("%s: got %q, %v; want %q", login, got, err, want)
		}
	}
}

func refused(t *testing.T, err error, class errpolicy.Class, words string) {
	t.Helper()
	if apply.ClassOf(err) != class || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "cret") {
		t.Errorf("got %v (class %d), want class %d with %q and no password", err, apply.ClassOf(err), class, words)
	}
}

func TestBadDatabasesShowNoPassword(t *testing.T) {
	h := newHome(t)
	for database, words := range map[string]string{
		"postgres://app:s3@cret@db1/shop":                "stray @",
		"postgres://app:s3/cret@db1/shop":                "stray @",
		"postgres://app:s3%cret@db1/shop":                "malformed",
		"postgres://app:s3cret@db1:port/shop":            "invalid port",
		"postgres://db1/shop?password=s3&cret":           "malformed",
		"postgres://app:s3cret@db1/shop?sslmode=perhaps": "sslmode",
		"host=db1 password=s3 cret":                      "malformed",
		"postgres:app:s3cret@db1":                        "must start with",
		"mysql://app:s3cret@db1/shop":                    "must start with",
		"app/s3cret@db1":                                 "must start with",
		"sqlite:shop.db":                                 "only from PostgreSQL",
	} {
		f := &param.File{Kind: param.KindExtract}
		f.Login.Database = param.Setting[param.Secret]{Value: param.Secret(database), Pos: param.Pos{File: "g1.prm", Line: 2}}
		_, err := Source(h, f)
		refused(t, err, errpolicy.ClassSetup, words)
		refused(t, err, errpolicy.ClassSetup, "g1.prm:2")
	}
	_, err := source(t, h, "USERIDALIAS shop")
	refused(t, err, errpolicy.ClassSetup, "no database is named")
}

func TestUnusableCredentials(t *testing.T) {
	for _, c := range []struct {
		text  string
		mode  os.FileMode
		words string
	}{
		{credentials, 0o640, "chmod 600"},
		{"[other]\n", 0o600, "add a section [shop]"},
		{"password = s3cret\n", 0o600, "credentials:1:"},
		{"[shop]\n\ns3cret=\n", 0o600, "credentials:3:"},
		{"[shop]\n[SHOP]\n", 0o600, "credentials:2:"},
		{"[shop]\npassword=s3cret\npassword=s3cret\n", 0o600, "twice"},
		{strings.Repeat("\n", maxCredentials+1), 0o600, "larger"},
	} {
		h := newHome(t)
		write(t, CredentialsFile(h), c.text, c.mode)
		_, err := source(t, h, "SOURCEDB shop USERIDALIAS shop")
		refused(t, err, errpolicy.ClassCredentials, c.words)
	}
}

func TestSystemdCredentialsComeFirst(t *testing.T) {
	h := newHome(t)
	t.Setenv("CREDENTIALS_DIRECTORY", h.Path("run"))
	write(t, h.Path("run/credentials"), "[shop]\nuser=unit\npassword=pw\ndatabase=postgres://db1/shop\n", 0o440)
	for login, want := range map[string]string{
		"USERIDALIAS shop": "unit:pw@db1/shop", "USERIDALIAS shop DOMAIN east": "east: s3cret @db3/stock",
	} {
		if got, err := source(t, h, login); got != want {
			t.Errorf("%s: got %q, %v; want %q", login, got, err, want)
		}
	}
}

func TestOracleLogins(t *testing.T) {
	h := newHome(t)
	t.Setenv("ORACLE_SID", "local")
	for login, want := range map[string]address{
		"USERID gg@db2:1521/shop, PASSWORD pw": {oracleDB, "oracle://db2:1521/shop", "gg", "pw"},
		"USERID gg, PASSWORD pw":               {oracleDB, "oracle://", "gg", "pw"},
		"USERIDALIAS ora":                      {oracleDB, "oracle://orcl", "gg", "s3cret"},
		"TARGETDB oracle://gg@db2/shop":        {oracleDB, "oracle://gg@db2/shop", "", ""},
	} {
		if got, err := locate(h, parse(t, h, "REPLICAT g1\n"+login)); got != want {
			t.Errorf("%s: got %v, %v; want %v", login, got, err, want)
		}
	}
}

func TestSQLitePathStartsAtTheHome(t *testing.T) {
	h := newHome(t)
	write(t, h.Path("data/shop.db"), "", 0o600)
	target, err := Target(h, parse(t, h, "REPLICAT g1\nTARGETDB sqlite:data/shop.db"))
	if err != nil {
		t.Fatal(err)
	}
	conn, err := target.Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
}

func TestSaveReplacesOneAlias(t *testing.T) {
	h := newHome(t)
	saved := Credential{Database: "postgres://db9/x", User: "new", Password: ` "a#b' `}
	if err := Save(h, "shop", saved); err != nil {
		t.Fatal(err)
	}
	aliases, err := homeStore(h).read()
	if err != nil || *aliases["shop"] != saved || aliases["east/shop"].User != "east" {
		t.Errorf("got %v, %v", aliases, err)
	}
	if Save(h, "shop", Credential{Password: "a\n[ora]"}) == nil {
		t.Error("a password with a line break was saved")
	}
}

func FuzzCredentials(f *testing.F) {
	f.Add(credentials[3:])
	f.Add("[]\nuser='\n[")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parseCredentials(text + "\ns3cret"); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v, want an error that does not quote the line", err)
		}
	})
}
